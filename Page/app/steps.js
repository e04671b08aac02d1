// The mining steps: adding them, and their list.
import { button, el } from '../widgets/dom.js';
import { percent } from '../widgets/units.js';
import { change, isStep, state } from './state.js';
import { chip } from './toolbar.js';

/** @type {Record<string, string>} */
export const STEP_KEYS = {
  focus: 'f', 'focus-callers': 'g', only: 'o', remove: 'r', charge: 'c', hide: 'h', retain: 'k',
  'focus-library': 'F', 'focus-callers-library': 'G', 'charge-library': 'C', 'flatten-library': 'L',
  'flatten-recursion': 'R', 'charge-system': 's', 'flatten-system': 'S', 'charge-no-debug-info': 'd',
  'charge-swift-runtime': 'w', 'charge-std': 'T', 'charge-inlined-std': 'I', 'charge-kernel': 'K', 'remove-kernel': 'X',
};

/**
 * What a step takes from the selection; nothing where that has no function or no library.
 * @param {{takes: string | null}} step
 */
export function argumentOf({ takes }) {
  return takes === 'SYM' ? state.selected?.symbol : takes === 'LIB' ? state.selected?.library : 'true';
}

/** @param {{flag: string, takes: string | null}} step */
export function addStep(step) {
  const argument = argumentOf(step);
  const last = state.flags.filter(isStep).pop();
  const isRepeat = last?.[0] === step.flag && last[1] === argument;
  if (argument) change({ steps: '' }, isRepeat ? state.flags : [...state.flags, [step.flag, argument]]);
}

export function undoStep() {
  const last = state.flags.filter(isStep).pop();
  if (last) change({}, state.flags.filter((flag) => flag !== last));
}

export function switchSteps() {
  change({ steps: state.own.steps === 'off' ? '' : 'off' });
}

/** @param {number[]} dropped The weight that each step dropped */
export function stepList(dropped) {
  const steps = state.flags.filter(isStep);
  if (steps.length === 0) return [];
  const isOn = el('input', { type: 'checkbox', title: 'Key x' });
  isOn.checked = state.own.steps !== 'off';
  isOn.addEventListener('change', switchSteps);
  const whole = dropped.reduce((sum, weight) => sum + weight, state.header.total);
  const chips = steps.map((step, index) => {
    const note = dropped[index] > 0 ? `−${percent(dropped[index], whole)}` : '';
    return chip(step[0], step[1] === 'true' ? '' : step[1], note, () => change({}, state.flags.filter((flag) => flag !== step)));
  });
  return [el('label', 'picker', isOn, 'Steps'), el('span', isOn.checked ? 'chips' : 'chips off', ...chips), button('Undo', 'Key u', undoStep)];
}
