// The page of an HTML report, whose rows the engine has put in the file.
import { StackPanel, qualityOf, searchBox, tabBar, themeButton, titleOf } from './chrome.js';
import { el, fill, onKeys } from './dom.js';
import { FlameGraph } from './flame.js';
import { Outline } from './outline.js';
import { amount } from './units.js';

/** @typedef {import('./types.js').Row & {children: Stored[], parent?: Stored, leads?: boolean}} Stored */
/** @type {{header: import('./types.js').Header, heavy: number[], tree: number[], labels: import('./types.js').Label[], notes: string[]}} */
const stored = JSON.parse(document.getElementById('data')?.textContent ?? '');
const labelOfID = new Map(stored.labels.map((label) => [label.id, label]));

/** @param {'heavy' | 'tree'} view */
function unpack(view) {
  const all = { id: -1, name: 'all', title: 'all', symbol: null, library: null, place: null };
  /** @type {Stored[]} */
  const above = [{ label: all, self: 0, total: 0, weight: stored.header.total, opens: true, matches: false, children: [] }];
  const rows = [above[0]];
  for (let at = 0; at < stored[view].length; at += 4) {
    const [depth, id, self, total] = stored[view].slice(at, at + 4);
    const [parent, weight] = [above[depth], view === 'heavy' ? self : total];
    above[depth + 1] = { label: labelOfID.get(id) ?? all, self, total, weight, opens: false, matches: false, children: [], parent };
    parent.opens = parent.children.push(above[depth + 1]) > 0;
    rows.push(above[depth + 1]);
  }
  return rows;
}

const trees = { heavy: unpack('heavy'), tree: unpack('tree') };
const rootOf = (/** @type {string} */ view) => trees[view === 'heavy' ? 'heavy' : 'tree'][0];
let [searched, currentTab] = ['', 'both'];

/** @type {Record<string, (left: Stored, right: Stored) => number>} */
const orders = {
  self: (left, right) => right.self - left.self,
  total: (left, right) => right.total - left.total,
  name: (left, right) => (left.label.title < right.label.title ? -1 : 1),
};

/** @type {import('./types.js').Source} */
const storedSource = {
  async outline({ view, path, extends: goesOn, level = 0, offset = 0, count = 1, sort }) {
    const [found, levels] = [/** @type {Stored[]} */ ([]), /** @type {import('./types.js').Level[]} */ ([])];
    for (let parent = rootOf(view), isUnderMatch = !searched; ; isUnderMatch = isUnderMatch || parent.matches) {
      const children = parent.children.filter((row) => isUnderMatch || (view === 'heavy' ? row.matches : row.leads));
      const next = children.find((row) => row.label.id === path[found.length]) ?? (goesOn ? children[0] : undefined);
      if (sort) children.sort(orders[sort]);
      const first = next ? children.indexOf(next) - (children.indexOf(next) % count) : offset;
      if (found.length >= level) levels.push({ count: children.length, offset: first, rows: children.slice(first, first + count) });
      if (!next) return { path: found, levels };
      found.push((parent = next));
    }
  },
  async flame({ view, path, width }) {
    const above = [rootOf(view)];
    for (const id of path) above.push(...above[above.length - 1].children.filter((row) => row.label.id === id));
    const zoom = above.length - 1;
    const [boxes, labels] = [/** @type {number[]} */ ([]), /** @type {import('./types.js').Label[]} */ ([])];
    const pending = above.map((row, depth) => ({ row, depth, start: 0 })).reverse();
    let height = 0;
    for (let box = pending.pop(); box; box = pending.pop()) {
      const { row, depth } = box;
      boxes.push(depth, box.start, row.weight, view === 'heavy' ? 0 : row.self, depth ? labels.push(row.label) - 1 : -1);
      height = Math.max(height, depth + 1);
      let end = box.start;
      const wide = depth < zoom ? [] : row.children.filter((child) => child.weight * width >= above[zoom].weight);
      pending.push(...wide.map((child) => ({ row: child, depth: depth + 1, start: (end += child.weight) - child.weight })).reverse());
    }
    return { boxes, labels, zoom, height, changes: [] };
  },
};

const panel = new StackPanel({ choose() {}, open() {} });
/** @type {import('./types.js').Host} */
const reportHost = {
  source: storedSource,
  header: () => stored.header,
  search: () => searched,
  async select(_, view, path) {
    const answer = await storedSource.outline({ view, path, extends: true, level: Infinity });
    panel.showHeaviest(answer.path, view === 'heavy', path.length, (weight) => amount(weight, stored.header.unit));
  },
  open() {},
  menu() {},
};
const [heavyOutline, treeOutline, flameGraph] = [new Outline('heavy', reportHost), new Outline('tree', reportHost), new FlameGraph(reportHost)];
const reportTabs = [
  { key: 'both', title: 'Heavy and tree', parts: [heavyOutline, treeOutline] },
  { key: 'heavy', title: 'Heavy', parts: [heavyOutline] },
  { key: 'tree', title: 'Tree', parts: [treeOutline] },
  { key: 'flame', title: 'Flame graph', parts: [flameGraph] },
  { key: 'inverted', title: 'Inverted', parts: [flameGraph] },
];
const [tabPlace, viewPlace] = [el('div', 'tab-place'), el('main')];

/** @param {string} key */
function showTab(key) {
  const { parts } = reportTabs.find((tab) => tab.key === key) ?? reportTabs[0];
  currentTab = key;
  fill(tabPlace, tabBar(reportTabs, key, showTab));
  fill(viewPlace, ...parts.map((part) => part.element), key !== 'both' && panel.element);
  for (const part of parts) {
    if (part instanceof Outline) part.load([], part === parts[0]);
    else part.load(key === 'flame' ? 'tree' : 'heavy', []);
  }
}

const reportSearch = searchBox((text) => {
  searched = text;
  for (const rows of Object.values(trees)) {
    for (const row of rows) row.leads = row.matches = !!text && row.label.title.toLowerCase().includes(text.toLowerCase());
    for (const row of [...rows].reverse()) if (row.leads && row.parent) row.parent.leads = true;
  }
  showTab(currentTab);
});
document.body.append(
  el('header', '', el('span', 'brand', 'Shark'), titleOf(stored.header), themeButton()),
  qualityOf(stored.header),
  ...[...stored.header.selection, ...stored.notes].map((line) => el('div', 'quality', line)),
  el('div', 'bar', tabPlace, reportSearch),
  viewPlace,
);
onKeys(document, { '/': () => reportSearch.focus(), ...Object.fromEntries(reportTabs.map((tab, index) => [index + 1, () => showTab(tab.key)])) });
showTab(currentTab);
