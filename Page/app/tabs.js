// Which tabs a session has, and what each shows.
import { el, fill } from '../widgets/dom.js';
import { CodeBrowser } from './code.js';
import { FlameChart } from './flamechart.js';
import { Plots } from './lanes.js';
import { queryPart } from './query.js';
import { change, state } from './state.js';
import { Table } from './table.js';
import { Timeline } from './timeline.js';
import { picker, plainChoices } from './toolbar.js';
import { flamePart, outlinePart } from './trees.js';

/** @typedef {import('./trees.js').Part} Part */

/**
 * @typedef {object} Tab
 * @property {string} key
 * @property {string} title
 * @property {() => Part[]} parts
 * @property {() => string} view What "copy as command" asks for
 * @property {boolean} [hasStack] Whether the side panel stands beside it
 * @property {boolean} [isStacked] Whether its parts are above each other
 */

/**
 * @template Made
 * @param {() => Made} make
 */
function once(make) {
  /** @type {Made | undefined} */
  let made;
  return () => (made = made ?? make());
}

function tableNames() {
  const { views, isTrace, isHeap, hasTasks, hasObjects, duration } = state.session;
  const names = [
    ...(isTrace ? ['summary', 'scheduler', 'syscalls', 'files', 'locks', 'faults', 'waits', 'trace'] : []),
    ...(isHeap ? ['allocations'] : []), ...(hasObjects ? ['classes'] : []), ...(hasTasks ? ['tasks'] : []),
    'processes', 'threads', 'libraries', 'signposts', 'totals', ...(duration === null || isTrace ? [] : ['samples']),
  ];
  return names.filter((name) => views.includes(name));
}

const chosenTable = () => tableNames().find((name) => name === state.own.table) ?? tableNames()[0];

/** @returns {Part} */
function tablesPart() {
  const [table, controls] = [new Table(chosenTable), el('div', 'controls')];
  table.element.prepend(controls);
  return {
    element: table.element,
    refresh() {
      const hint = el('span', 'faint', chosenTable() === 'trace' ? 'Double-click a row to see it in the timeline.' : '');
      fill(controls, picker('Table', plainChoices(tableNames()), chosenTable(), (name) => change({ table: name })), hint);
      table.refresh();
    },
  };
}

const [heavy, tree] = [once(() => outlinePart('heavy')), once(() => outlinePart('tree'))];
const tableOf = (/** @type {string} */ view) => new Table(() => view);

/** @type {(Tab & {when?: (session: import('./state.js').Session) => boolean})[]} */
const TABS = [
  { key: 'heavy', title: 'Heavy', parts: () => [heavy()], view: () => 'heavy', hasStack: true },
  { key: 'tree', title: 'Tree', parts: () => [tree()], view: () => 'tree', hasStack: true },
  { key: 'both', title: 'Heavy and tree', parts: () => [heavy(), tree()], view: () => 'heavy', hasStack: true },
  { key: 'flame', title: 'Flame graph', parts: once(() => [flamePart(false)]), view: () => (state.own.invert ? 'heavy' : 'flame'), hasStack: true },
  { key: 'chart', title: 'Flame chart', parts: once(() => [new FlameChart()]), view: () => 'chart', hasStack: true, when: ({ duration }) => duration !== null },
  { key: 'timeline', title: 'Timeline', parts: once(() => [new Timeline()]), view: () => 'timeline', hasStack: true, when: ({ isTrace, views }) => isTrace || views.includes('signposts') },
  { key: 'heap', title: 'Heap', parts: once(() => [new Plots('heap'), heavy()]), view: () => 'heap', isStacked: true, hasStack: true, when: ({ isHeap }) => isHeap },
  { key: 'counters', title: 'Counters', parts: once(() => [new Plots('counters'), tableOf('counters')]), view: () => 'counters', isStacked: true, when: ({ views }) => views.includes('counters') },
  { key: 'diff', title: 'Diff', parts: once(() => [tableOf('diff'), flamePart(true)]), view: () => 'diff', isStacked: true, when: ({ files }) => files.length > 1 },
  { key: 'code', title: 'Code', parts: once(() => [new CodeBrowser()]), view: () => (state.own.code ? 'code' : 'heavy') },
  { key: 'tables', title: 'Tables', parts: once(() => [tablesPart()]), view: chosenTable },
  { key: 'advice', title: 'Advice', parts: once(() => [tableOf('advice')]), view: () => 'advice' },
  { key: 'info', title: 'Info', parts: once(() => [tableOf('info')]), view: () => 'info' },
  { key: 'query', title: 'Query', parts: once(() => [queryPart()]), view: () => 'query' },
];

export const tabs = () => TABS.filter((tab) => tab.when?.(state.session) ?? true);

export function currentTab() {
  const { files, isTrace, isStatic } = state.session;
  const key = state.own.tab ?? (files.length > 1 && !state.canRecord ? 'diff' : isTrace ? 'timeline' : isStatic ? 'advice' : 'heavy');
  return tabs().find((tab) => tab.key === key) ?? TABS[0];
}
