// Ties the outlines and the flame graph to the server and the address.
import { el } from '../widgets/dom.js';
import { FlameGraph } from '../widgets/flame.js';
import { Outline } from '../widgets/outline.js';
import { ask } from './api.js';
import { showMenu } from './menu.js';
import { showHeaviest } from './stack.js';
import { change, numbers, openCode, queryKey, select, state } from './state.js';

/** @typedef {{element: HTMLElement, refresh: (isLeading: boolean) => void}} Part One pane of a tab */

/** @type {import('../widgets/types.js').Host} */
const host = {
  source: { outline: (question) => ask('outline', question), flame: (question) => ask('flame', question) },
  header: () => state.header,
  search: () => state.own.search ?? '',
  select(label, view, path) {
    select(label);
    if (view !== 'diff') showHeaviest(view, path);
    if (view !== 'diff' && state.own.tab !== 'flame') change({ [view]: path.slice(0, 300).join('_') }, state.flags, 'quiet');
  },
  open: openCode,
  menu: showMenu,
};

/**
 * @param {'heavy' | 'tree'} view
 * @returns {Part}
 */
export function outlinePart(view) {
  const outline = new Outline(view, host);
  outline.onSort = (order) => change({ order, [view]: '' });
  let shown = '';
  return {
    element: outline.element,
    refresh(isLeading) {
      const key = queryKey(state.own.search, state.own.order);
      outline.sort = state.own.order;
      if (key !== shown) outline.load(numbers(state.own[view]), isLeading);
      else outline.show(outline.chosen, isLeading);
      shown = key;
    },
  };
}

/**
 * @param {boolean} isDiff
 * @returns {Part}
 */
export function flamePart(isDiff) {
  const flame = new FlameGraph(host);
  const inverts = el('input', { type: 'checkbox', title: 'Key i' });
  const hint = isDiff ? 'Red grew and blue shrank; pale frames have no verdict. Width is both sides together.' : 'Click to zoom, double-click for the code, right-click to mine.';
  inverts.addEventListener('change', () => change({ invert: inverts.checked ? 'true' : '', flame: '' }));
  flame.element.prepend(el('div', 'controls', !isDiff && el('label', 'picker', inverts, 'Inverted'), el('span', 'faint', hint)));
  if (!isDiff) flame.onZoom = (path) => change({ flame: path.join('_') });
  let shown = '';
  return {
    element: flame.element,
    refresh() {
      const key = queryKey(state.own.flame, state.own.invert);
      inverts.checked = !!state.own.invert;
      if (key === shown) flame.draw();
      else if (isDiff) flame.load('diff', []);
      else flame.load(state.own.invert ? 'heavy' : 'tree', numbers(state.own.flame));
      shown = key;
    },
  };
}
