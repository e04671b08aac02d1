// The keys that work everywhere, and the help that lists them.
import { toggleTheme } from '../widgets/chrome.js';
import { button, el, onKeys } from '../widgets/dom.js';
import { panBy, zoomBy } from './axis.js';
import { showDialog, showMenuAtSelection } from './menu.js';
import { change, openCode, setRange, state } from './state.js';
import { STEP_KEYS, addStep, switchSteps, undoStep } from './steps.js';
import { zoomToRange } from './toolbar.js';

const LOCAL_KEYS = [
  ['↑ ↓ ← →', 'Move, open and close; on a chart, move the cursor'],
  ['Shift ← →', 'On a chart, select a range'],
  ['Enter', 'Open the code; zoom a flame graph; show a sample'],
  ['Esc', 'Drop the range, or zoom a flame graph out'],
  ['*', 'Open the heaviest path'],
  ['1 … 9', 'Choose a tab'],
  ['Ctrl wheel', 'Zoom in time; with Shift in place of Ctrl, pan'],
];

/**
 * Returns the button for the help.
 * @param {{search: () => void, copy: () => void, tab: (index: number) => void, turn: (step: number) => void}} page
 */
export function installKeys(page) {
  /** @type {[string, string, () => void][]} */
  const keys = [
    ['/', 'Search', page.search],
    ['m', 'The menu of the selection', showMenuAtSelection],
    ['a', 'Open the code of the selection', () => openCode(state.selected)],
    ['u', 'Undo the last step', undoStep],
    ['x', 'Switch all steps off or on', switchSteps],
    ['y', 'Copy as command', page.copy],
    ['i', 'Invert the flame graph', () => change({ tab: 'flame', invert: state.own.invert ? '' : 'true', flame: '' })],
    ['z', 'Zoom to the range', zoomToRange],
    ['+', 'Zoom in', () => zoomBy(0.5, 0.5)],
    ['-', 'Zoom out', () => zoomBy(2, 0.5)],
    ['0', 'Show the whole recording', () => change({ zoom: '' })],
    [',', 'Earlier', () => panBy(-0.25)],
    ['.', 'Later', () => panBy(0.25)],
    ['[', 'The tab before', () => page.turn(-1)],
    [']', 'The next tab', () => page.turn(1)],
    ['t', 'Light or dark', toggleTheme],
  ];
  const list = (/** @type {string} */ title, /** @type {string[][]} */ rows) =>
    el('div', '', el('h2', '', title), ...rows.map(([key, text]) => el('p', '', el('kbd', '', key), text)));
  const help = () =>
    showDialog(el('dialog', { class: 'help', 'aria-label': 'Keys' }, el('div', '',
      list('Keys', [...LOCAL_KEYS, ...keys.map(([key, text]) => [key, text])]),
      list('Mining the selection', Object.entries(STEP_KEYS).map(([flag, key]) => [key, flag])),
    )));
  onKeys(document, {
    ...Object.fromEntries(keys.map(([key, , action]) => [key, action])),
    ...Object.fromEntries(state.session.steps.map((step) => [STEP_KEYS[step.flag], () => addStep(step)])),
    ...Object.fromEntries([...'123456789'].map((key, index) => [key, () => page.tab(index)])),
    '?': help,
    '=': () => zoomBy(0.5, 0.5),
    ContextMenu: showMenuAtSelection,
    Escape: () => setRange(undefined),
  });
  return button('?', 'Keys', help);
}
