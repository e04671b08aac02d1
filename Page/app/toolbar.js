// The pickers of scope, weight and granularity.
import { button, el } from '../widgets/dom.js';
import { duration, instant } from '../widgets/units.js';
import { change, flagValue, flagsWith, range, setRange, state, zoomKey } from './state.js';

const PICKED = ['process', 'thread', 'series', 'weight', 'granularity', 'from', 'to'];

/**
 * @param {string} name
 * @param {{value: string, title: string}[]} choices
 * @param {string} current
 * @param {(value: string) => void} choose
 */
export function picker(name, choices, current, choose) {
  const all = choices.some(({ value }) => value === current) ? choices : [...choices, { value: current, title: current }];
  const element = el('select', { 'aria-label': name }, ...all.map(({ value, title }) => new Option(title, value)));
  element.value = current;
  element.addEventListener('change', () => choose(element.value));
  return el('label', 'picker', name, element);
}

/** @param {string[]} names */
export const plainChoices = (names) => names.map((value) => ({ value, title: value }));

/**
 * Something that applies, and can be taken away.
 * @param {string} kind
 * @param {string} text
 * @param {string} note
 * @param {() => void} remove
 */
export function chip(kind, text, note, remove) {
  const parts = [el('b', '', kind), !!text && el('span', 'symbol', text), !!note && el('span', 'faint', note)];
  return el('span', { class: 'chip', title: text }, ...parts, button('×', `Remove ${kind}`, remove));
}

/** @param {string} seriesName The one that the server chose */
export function pickers(seriesName) {
  const { processes, threads, series } = state.session;
  const [process, all] = [flagValue('process') ?? '', { value: '', title: 'All' }];
  const weights = series.find(({ name }) => name === seriesName)?.weights ?? [];
  const ownThreads = threads.filter((thread) => thread.process === process);
  // Rows are known by numbers that depend on the granularity.
  const setGranularity = (/** @type {string} */ value) =>
    change({ heavy: '', tree: '', flame: '' }, flagsWith({ granularity: value === 'function' ? '' : value }));
  return [
    picker('Process', [all, ...processes], process, (value) => change({}, flagsWith({ process: value, thread: '' }))),
    picker('Thread', [all, ...(ownThreads.length > 0 ? ownThreads : threads)], flagValue('thread') ?? '', (thread) => change({}, flagsWith({ thread }))),
    series.length > 1 && picker('Series', plainChoices(series.map(({ name }) => name)), seriesName, (name) => change({}, flagsWith({ series: name, weight: '' }))),
    picker('Weight', plainChoices(weights), state.header.weight, (weight) => change({}, flagsWith({ weight }))),
    picker('Rows', plainChoices(['function', 'line', 'address', 'file', 'library']), flagValue('granularity') ?? 'function', setGranularity),
  ];
}

export function zoomToRange() {
  const times = range();
  if (times) change({ zoom: zoomKey(...times) });
}

/** @param {(flag: string[]) => boolean} isShownElsewhere */
export function scopeChips(isShownElsewhere) {
  const times = range();
  const length = times ? times[1] - times[0] : 0;
  const others = state.flags.filter((flag) => !PICKED.includes(flag[0]) && !isShownElsewhere(flag));
  return [
    ...others.map((flag) => chip(flag[0], flag[1] === 'true' ? '' : flag[1], '', () => change({}, state.flags.filter((other) => other !== flag)))),
    !!times && chip('range', times.map((time) => instant(time, length / 100)).join(' – '), duration(length), () => setRange(undefined)),
    !!times && button('Zoom to range', 'Key z', zoomToRange),
    !!state.own.zoom && button('Whole recording', 'Key 0', () => change({ zoom: '' })),
  ];
}
