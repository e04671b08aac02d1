// Any view that is a table. The server sorts and folds it, and sends the rows in sight.
import { Notice, button, coalesced, el, fill, onKeys, styled } from '../widgets/dom.js';
import { List, twisty } from '../widgets/list.js';
import { ask } from './api.js';
import { showMenu } from './menu.js';
import { openCode, queryKey, select, state } from './state.js';
import { revealInTimeline } from './timeline.js';

/** @typedef {{title: string, kind: string}} Column */
/** @typedef {{id: number, depth: number, opens: boolean, cells: (string | import('./lanes.js').Lane)[], data: any}} TableRow */

const PAGE = 50;
const PADDING = 18;
/** Signs such as + and % are wider than digits. */
const NUMBER_PADDING = 24;

/**
 * The function that a row is about, if it is about one.
 * @param {TableRow | undefined} row
 * @returns {import('../widgets/types.js').Label | undefined}
 */
function labelOf(row) {
  const name = row?.data.function ?? (row?.data.library || row?.data.verdict ? row.data.name : undefined);
  const symbol = name === row?.data.library || row?.data.path !== undefined ? null : name + (row?.data.parameters ?? '');
  return name ? { id: -1, name, title: name, symbol, library: row?.data.library ?? null, place: null } : undefined;
}

/**
 * A change with its 95% interval, around a line at zero.
 * @param {{change: number, low: number, high: number, verdict: string}} data
 * @param {number} widest
 */
function errorBar({ change, low, high, verdict }, widest) {
  const place = (/** @type {number} */ value) => `${50 + 48 * Math.max(-1, Math.min(1, value / widest))}%`;
  return styled(el('span', `error-bar ${verdict}`, el('i'), el('b')), { '--low': place(low), '--high': place(high), '--change': place(change) });
}

/** @param {import('./lanes.js').Lane} lane */
function miniLane({ marks }) {
  const part = (/** @type {number} */ time) => `${(100 * time) / (state.session.duration ?? 1)}%`;
  return el('span', 'mini-lane', ...marks.slice(0, 100).map((mark) => styled(el('i'), { left: part(mark.from), width: part(mark.to - mark.from), height: `${100 * mark.height}%` })));
}

const barClass = (/** @type {string} */ text) => (/^[█-▏]+$/.test(text) ? 'blocks' : '');

export class Table {
  /**
   * @param {() => string} view
   * @param {(() => string) | undefined} statement For a table of SQL
   */
  constructor(view, statement = undefined) {
    this.view = view;
    this.statement = statement;
    this.data = { offset: 0, rows: /** @type {TableRow[]} */ ([]), columns: /** @type {Column[]} */ ([]), folding: -1, widest: 1 };
    this.shown = '';
    this.loaded = '';
    this.first = 0;
    /** @type {number[]} */
    this.widths = [];
    /** @type {string | undefined} */
    this.sort = undefined;
    /** @type {Set<number>} The rows that are not as they started */
    this.toggled = new Set();
    this.notice = new Notice();
    this.above = el('div', 'above');
    this.headings = el('div', 'row headings');
    this.notes = el('div', 'notes faint');
    this.detail = el('div', 'notes');
    this.list = new List('Table', (first, end) => this.render(first, end), { choose: () => this.announce(), open: () => this.follow(), menu: showMenu });
    this.element = el('section', 'pane table', this.above, this.headings, el('div', 'pane', this.list.element, this.notice.element), this.detail, this.notes);
    this.fetch = coalesced(async () => {
      const question = { view: this.view(), statement: this.statement?.(), offset: Math.max(0, this.first - (this.first % PAGE) - PAGE / 2), count: 3 * PAGE, sort: this.sort, open: [...this.toggled], startsOpen: this.startsOpen, search: state.own.search };
      if (queryKey(question) === this.loaded) return;
      this.loaded = queryKey(question);
      await this.notice.during(() => this.load(question));
    });
    onKeys(this.list.element, { ArrowRight: () => this.toggle(this.chosen, true), ArrowLeft: () => this.toggle(this.chosen, false) });
  }

  get chosen() { return this.data.rows[this.list.cursor - this.data.offset]; }

  get startsOpen() { return this.view() === 'processes'; }

  /** @param {TableRow | undefined} row */
  isOpen(row) { return !!row && this.toggled.has(row.id) !== this.startsOpen; }

  refresh() {
    if (this.shown !== queryKey(this.view(), this.statement?.(), state.own.search)) {
      [this.shown, this.sort, this.toggled, this.widths] = [queryKey(this.view(), this.statement?.(), state.own.search), undefined, new Set(), []];
      fill(this.detail);
      [this.first, this.list.cursor, this.list.element.scrollTop] = [0, -1, 0];
    }
    this.fetch();
  }

  /** @param {{view: string, offset: number}} question */
  async load(question) {
    const answer = await ask(this.statement ? 'query' : 'table', question).catch((error) => {
      for (const part of [this.above, this.headings, this.notes]) fill(part);
      throw error;
    });
    /** @type {{rows: TableRow[], columns: Column[]}} */
    const { rows, columns } = answer;
    const widest = Math.max(this.widths.length > 0 ? this.data.widest : 1, ...rows.map(({ data }) => Math.max(Math.abs(data.low), Math.abs(data.high)) || 0));
    this.data = { offset: question.offset, rows, columns, folding: answer.folding, widest };
    const length = (/** @type {TableRow} */ row, /** @type {number} */ index) => String(row.cells[index]).length + (index === answer.folding ? 2 * row.depth + 3 : 0);
    this.widths = columns.map((column, index) => Math.max(this.widths[index] ?? 0, column.title.length + 2, ...rows.map((row) => length(row, index))));
    const sortBy = (/** @type {string} */ key) => () => {
      this.sort = this.sort === key ? undefined : key;
      this.fetch();
    };
    const headings = columns.map(({ title }, index) => this.sized(button(title, '', sortBy(String(index)), `heading ${this.sort === String(index) ? 'sorted' : ''}`), index));
    fill(this.headings, question.view === 'diff' && el('span', 'error-bar-heading', '← less · more →'), ...headings);
    const cells = (/** @type {'th' | 'td'} */ tag, /** @type {string[]} */ texts) => el('tr', '', ...texts.map((text) => el(tag, barClass(text), text)));
    /** @type {{columns: Column[], rows: string[][]}[]} */
    const prefaces = answer.prefaces;
    const lines = question.view === 'diff' ? [answer.header.title, ...answer.header.selection, ...answer.header.advice] : [];
    fill(this.above, ...lines.map((line) => el('p', '', line)), ...prefaces.map((part) => el('table', '', cells('th', part.columns.map(({ title }) => title)), ...part.rows.map((row) => cells('td', row)))));
    this.notes.textContent = answer.notes.join(' ');
    this.list.resize(answer.count);
    if (question.view === 'advice') this.list.choose(this.list.cursor);
    return answer.count > 0 ? '' : answer.empty ?? 'This view has no rows with this scope, these steps and this search.';
  }

  /**
   * @param {HTMLElement} cell
   * @param {number} index
   */
  sized(cell, index) {
    const { kind } = this.data.columns[index];
    const [isLong, width] = [kind === 'lane' || (kind !== 'number' && this.widths[index] > 28), `calc(${Math.min(this.widths[index], 90)}ch + ${kind === 'number' ? NUMBER_PADDING : PADDING}px)`];
    cell.classList.add('cell', `is-${kind}`);
    return styled(cell, { flex: isLong ? `${index === this.widths.length - 1 || kind === 'lane' ? 1 : 0} 1 ${width}` : `0 0 ${width}` });
  }

  /**
   * @param {TableRow | undefined} row
   * @param {boolean} opens
   */
  toggle(row, opens) {
    if (!row?.opens) return;
    this.toggled[opens === this.startsOpen ? 'delete' : 'add'](row.id);
    this.fetch();
  }

  announce() {
    const label = this.statement ? undefined : labelOf(this.chosen);
    if (label) select(label);
    // What is too long for its cell is spelled out below.
    const long = this.chosen?.data.rule ? [this.chosen.data.evidence, `Try: ${this.chosen.data.advice}`] : this.chosen?.cells.filter((cell) => String(cell).length > 60) ?? [];
    fill(this.detail, ...long.map((text) => el('p', '', String(text))));
  }

  follow() {
    if (this.view() === 'trace' && this.chosen) revealInTimeline(this.chosen.data);
    else if (!this.statement && labelOf(this.chosen)?.symbol) openCode(labelOf(this.chosen));
    else this.toggle(this.chosen, !this.isOpen(this.chosen));
  }

  /**
   * @param {number} first
   * @param {number} end
   */
  render(first, end) {
    const { offset, rows, folding, widest } = this.data;
    this.first = first;
    if (this.element.isConnected && this.shown) this.fetch();
    return Array.from({ length: Math.max(0, end - first) }, (_, place) => {
      const row = rows[first + place - offset];
      if (!row) return el('div', 'row', el('span', 'faint', '…'));
      const cells = row.cells.map((cell, index) => {
        const handle = index === folding && twisty(row.opens, this.isOpen(row), row.depth, () => this.toggle(row, !this.isOpen(row)));
        const isText = typeof cell === 'string';
        return this.sized(el('span', { title: isText && cell.length > 24 ? cell : '' }, handle, isText ? el('span', `symbol ${barClass(cell)}`, cell) : miniLane(cell)), index);
      });
      return el('div', 'row', row.data.verdict !== undefined && errorBar(row.data, widest), ...cells);
    });
  }
}
