// The heavy or the tree view. It asks for a row's children when they come into sight.
import { Notice, button, coalesced, el, fill, onKeys, styled } from './dom.js';
import { List, twisty } from './list.js';
import { swatch, tint } from './paint.js';
import { amount, percent } from './units.js';

/** @typedef {import('./types.js').Row} Row */
/** @typedef {{row: Row | null, parent: Branch | null, depth: number, isOpen: boolean, children: (Branch | undefined)[]}} Branch */

const PAGE = 60;

/** @param {Branch} branch */
function pathOf(branch) {
  const path = [];
  for (let /** @type {Branch | null} */ step = branch; step?.row; step = step.parent) path.push(step.row.label.id);
  return path.reverse();
}

/**
 * @param {Branch} parent
 * @param {import('./types.js').Level} level
 */
function adopt(parent, level) {
  parent.children.length = level.count;
  parent.isOpen = true;
  level.rows.forEach((row, place) => {
    const known = parent.children[level.offset + place];
    parent.children[level.offset + place] = known ?? { row, parent, depth: parent.depth + 1, isOpen: false, children: [] };
  });
}

export class Outline {
  /**
   * @param {'heavy' | 'tree'} view
   * @param {import('./types.js').Host} host
   */
  constructor(view, host) {
    this.view = view;
    this.host = host;
    /** @type {string | undefined} */
    this.sort = undefined;
    /** @type {(key: string) => void} */
    this.onSort = () => void this.load([], true);
    /** @type {Branch} */
    this.root = { row: null, parent: null, depth: -1, isOpen: true, children: [] };
    /** @type {{parent: Branch, index: number}[]} */
    this.lines = [];
    /** @type {{parent: Branch, index: number} | undefined} */
    this.missing = undefined;
    this.loads = 0;
    this.notice = new Notice();
    this.headings = el('div', 'row headings');
    this.list = new List(`${view} view`, (first, end) => this.render(first, end), {
      choose: () => this.announce(),
      open: () => this.chosen?.row && host.open(this.chosen.row.label),
      menu: host.menu,
    });
    this.element = el('section', `pane outline ${view}`, this.headings, this.list.element, this.notice.element);
    this.fetchMissing = coalesced(() => this.notice.during(() => this.fetchPage()));
    onKeys(this.list.element, {
      ArrowRight: () => (this.chosen?.isOpen ? this.list.choose(this.list.cursor + 1) : this.toggle(this.chosen)),
      ArrowLeft: () => (this.chosen?.isOpen ? this.toggle(this.chosen) : this.show(this.chosen?.parent, true)),
      '*': () => this.chosen && this.notice.during(() => this.openPath(pathOf(this.chosen ?? this.root), true, true)),
    });
  }

  get chosen() {
    const line = this.lines[this.list.cursor];
    return line?.parent.children[line.index];
  }

  /** @param {Partial<import('./types.js').OutlineQuestion>} question */
  ask(question) {
    return this.host.source.outline({ view: this.view, path: [], count: PAGE, sort: this.sort, search: this.host.search(), ...question });
  }

  /**
   * Starts afresh, at as much of `path` as is left. Otherwise the tree opens down to where the weight splits up.
   * @param {number[]} path
   * @param {boolean} isLeading Whether its selection becomes the page's
   */
  load(path, isLeading) {
    const load = ++this.loads;
    return this.notice.during(async () => {
      const { path: heaviest } = await this.ask({ path, extends: true, level: 1e9 });
      const kept = heaviest.findIndex((row, depth) => row.label.id !== path[depth]);
      const isEnough = this.host.search()
        ? (/** @type {Row} */ row) => row.matches
        : (/** @type {Row} */ row, /** @type {number} */ depth) => this.view === 'heavy' || depth > 24 || !(heaviest[depth + 1]?.weight > heaviest[0].weight / 3);
      const length = kept < 0 ? heaviest.length : kept || heaviest.findIndex(isEnough) + 1;
      if (load === this.loads) await this.openPath(heaviest.slice(0, length).map((row) => row.label.id), false, isLeading, true);
      if (this.lines.length > 0) return '';
      return this.host.search() ? `No name here has “${this.host.search()}”.` : 'Nothing has any weight with this scope and these steps.';
    });
  }

  /**
   * @param {number[]} path
   * @param {boolean} goesOn
   * @param {boolean} isLeading
   */
  async openPath(path, goesOn, isLeading, isAfresh = false) {
    const load = this.loads;
    const answer = await this.ask({ path, extends: goesOn });
    if (load !== this.loads) return;
    if (isAfresh) this.root = { ...this.root, children: [] };
    let branch = this.root;
    answer.levels.slice(0, Math.max(1, answer.path.length)).forEach((level, depth) => {
      adopt(branch, level);
      branch = branch.children[level.offset + level.rows.findIndex((row) => row.label.id === answer.path[depth]?.label.id)] ?? branch;
    });
    if (isAfresh) this.list.element.scrollTop = 0;
    this.flatten();
    this.show(branch, isLeading);
  }

  async fetchPage() {
    if (!this.missing || this.missing.parent.children[this.missing.index]) return;
    const [{ parent, index }, load] = [this.missing, this.loads];
    const { levels } = await this.ask({ path: pathOf(parent), level: parent.depth + 1, offset: index - (index % PAGE) });
    if (load !== this.loads || !levels[0]) return;
    const wasWaiting = !this.chosen;
    adopt(parent, levels[0]);
    this.list.draw();
    if (wasWaiting) this.announce();
  }

  /** @param {Branch | undefined} branch */
  toggle(branch) {
    if (!branch?.row?.opens) return;
    this.notice.during(async () => {
      if (branch.children.length > 0) branch.isOpen = !branch.isOpen;
      else for (const level of (await this.ask({ path: pathOf(branch), level: branch.depth + 1 })).levels) adopt(branch, level);
      this.flatten();
      this.list.element.focus();
      this.show(branch, true);
    });
  }

  flatten() {
    this.lines = [];
    for (const pending = [{ parent: this.root, index: 0 }]; pending.length > 0; ) {
      const { parent, index } = /** @type {{parent: Branch, index: number}} */ (pending.pop());
      if (index >= parent.children.length) continue;
      this.lines.push({ parent, index });
      pending.push({ parent, index: index + 1 });
      const child = parent.children[index];
      if (child?.isOpen) pending.push({ parent: child, index: 0 });
    }
    const heading = (/** @type {string} */ key, /** @type {string} */ text) => {
      const isSorted = (this.sort ?? (this.view === 'heavy' ? 'self' : 'total')) === key;
      const sort = () => {
        this.sort = key;
        this.onSort(key);
      };
      return button(text, `Sort by ${key}`, sort, `heading ${key} ${isSorted ? 'sorted' : ''}`);
    };
    const [own, total] = [heading('self', 'Self'), heading('total', 'Total')];
    const name = heading('name', this.view === 'heavy' ? 'Heavy: each opens to its callers' : 'Tree: each opens to its callees');
    fill(this.headings, ...(this.view === 'heavy' ? [own, total] : [total, own]), name, el('span', 'library', 'Library'));
    this.list.resize(this.lines.length);
  }

  /**
   * @param {Branch | null | undefined} branch
   * @param {boolean} isLeading
   */
  show(branch, isLeading) {
    if (!branch?.row) return;
    this.list.reveal(this.lines.findIndex((line) => line.parent.children[line.index] === branch), true);
    if (isLeading) this.announce();
  }

  announce() {
    if (this.chosen?.row) this.host.select(this.chosen.row.label, this.view, pathOf(this.chosen));
  }

  /**
   * @param {number} first
   * @param {number} end
   */
  render(first, end) {
    const [lines, { unit, total }] = [this.lines.slice(first, end), this.host.header()];
    // Deep rows move left and close up, so that their names stay in sight.
    const [depths, room] = [lines.map((line) => line.parent.depth + 1), this.list.element.clientWidth / 4];
    const shift = Math.max(0, Math.min(...depths, Math.max(...depths) - room / 12));
    const step = Math.min(1, room / 12 / (Math.max(...depths) - shift));
    const weight = (/** @type {string} */ key, /** @type {number} */ value) =>
      styled(el('span', `weight ${key}`, value > 0 && el('span', 'amount', amount(value, unit)), value > 0 && el('span', 'share', percent(value, total))), {
        '--part': `${(100 * value) / total}%`,
      });
    this.missing = lines.find((line) => !line.parent.children[line.index]);
    if (this.missing) this.fetchMissing();
    return lines.map(({ parent, index }) => {
      const branch = parent.children[index];
      if (!branch?.row) return el('div', 'row', el('span', 'faint', '…'));
      const { label, opens, matches } = branch.row;
      const isCaller = this.view === 'heavy' && branch.depth > 0 && branch.row.total === branch.row.self;
      const weights = [weight('self', branch.row.self), weight('total', isCaller ? 0 : branch.row.total)];
      const name = el(
        'span',
        { class: 'name', title: label.title },
        twisty(opens, branch.isOpen, (branch.depth - shift) * step, () => this.toggle(branch)),
        swatch(tint(label.library)),
        el(matches ? 'mark' : 'span', 'symbol', label.name),
        el('span', 'faint', label.place),
      );
      const attributes = { class: 'row', 'aria-level': String(branch.depth + 1), 'aria-expanded': opens ? String(branch.isOpen) : '' };
      return el('div', attributes, ...(this.view === 'heavy' ? weights : weights.reverse()), name, el('span', 'library', label.library));
    });
  }
}
