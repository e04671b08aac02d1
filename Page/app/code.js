// The code browser: a function's source and its instructions, linked by their lines.
import { Notice, coalesced, el, fill, styled } from '../widgets/dom.js';
import { List } from '../widgets/list.js';
import { amount, percent } from '../widgets/units.js';
import { ask } from './api.js';
import { HeatBar } from './heat.js';
import { openCode, queryKey, state } from './state.js';

/** @typedef {import('../widgets/types.js').Label} Label */
/** @typedef {{line: number | null, self: number, total: number, text: string, address?: string, end?: string, callee?: string | null, arrow?: string, help?: string | null}} CodeRow */
/** @typedef {{line: number | null, rule: string, text: string}} Finding */

/** @param {Label} label */
function calleeLink(label) {
  const link = el('a', { class: 'callee', title: `Open ${label.title}` }, `→ ${label.name}`);
  link.addEventListener('mousedown', (event) => {
    event.preventDefault();
    if (event.button === 0) openCode(label);
  });
  return link;
}

export class CodeBrowser {
  constructor() {
    this.code = { title: '', file: '', self: 0, total: 0, source: /** @type {CodeRow[]} */ ([]), assembly: /** @type {CodeRow[]} */ ([]), advice: /** @type {Finding[]} */ ([]), warnings: [''] };
    /** @type {{line: number, end: string | null, label: Label}[]} */
    this.calls = [];
    /** @type {number | null} */
    this.line = null;
    this.shown = '';
    this.notice = new Notice();
    this.heading = el('div', 'above');
    this.source = this.makeList('source');
    this.assembly = this.makeList('assembly');
    this.heat = { source: new HeatBar(this.source), assembly: new HeatBar(this.assembly) };
    this.help = el('div', { class: 'notes instruction-help', role: 'status' });
    const pane = (/** @type {HeatBar} */ heat, /** @type {string} */ title) =>
      el('div', `pane ${title.toLowerCase()}`, el('div', 'row headings', el('span', 'weight', 'Self'), el('span', 'weight', 'Total'), el('span', 'name', title)), el('div', 'heated', heat.list.element, heat.element));
    this.panes = [pane(this.heat.source, 'Source'), pane(this.heat.assembly, 'Instructions')];
    this.panes[1].append(this.help);
    this.element = el('section', 'pane code', this.heading, el('div', 'side-by-side', ...this.panes), this.notice.element);
    this.fetch = coalesced(() => this.notice.during(() => this.load()));
  }

  /** @param {'source' | 'assembly'} part */
  makeList(part) {
    return new List(part, (first, end) => this.code[part].slice(first, end).map((row) => this.render(row)), {
      choose: (index) => this.link(this.code[part][index].line, part === 'source' ? 'assembly' : 'source'),
      open: (index) => openCode(this.calleesOf(this.code[part][index])[0]),
    });
  }

  refresh() {
    const key = queryKey(state.own.code, state.own.in);
    if (key !== this.shown) this.fetch();
    else for (const list of [this.source, this.assembly]) list.reveal(list.cursor, true);
    this.shown = key;
  }

  async load() {
    if (!state.own.code) return 'Double-click a function in another view to see its code.';
    const answer = await ask('code', { symbol: state.own.code, library: state.own.in });
    [this.code, this.calls] = [answer.code, answer.calls];
    const { title, file, self, total, source, assembly, advice, warnings } = this.code;
    const part = (/** @type {number} */ weight) => `${amount(weight, state.header.unit)} (${percent(weight, state.header.total)})`;
    fill(
      this.heading,
      el('h2', 'symbol', title),
      el('p', 'faint', [`self ${part(self)}`, `total ${part(total)}`, state.own.in, file].filter(Boolean).join(' · ')),
      ...warnings.map((text) => el('p', 'warning', text)),
      ...advice.map(({ line, rule, text }) => el('p', 'warning', el('b', '', line ? `${rule}, line ${line}: ` : `${rule}: `), text)),
    );
    styled(this.element, { '--weight-length': String(amount(total, state.header.unit).length) });
    [source, assembly].forEach((rows, index) => (this.panes[index].hidden = rows.length === 0));
    this.source.resize(source.length);
    this.assembly.resize(assembly.length);
    this.heat.source.show(source.map((row) => row.total));
    this.heat.assembly.show(assembly.map((row) => row.total));
    const hottest = [...source].sort((left, right) => right.total - left.total)[0];
    this.link(hottest?.line ?? null, 'source');
    this.link(this.line, 'assembly');
    return source.length + assembly.length > 0 ? '' : 'There is neither source nor machine code for it.';
  }

  /**
   * Moves one side to the heaviest of its rows for a line.
   * @param {number | null} line
   * @param {'source' | 'assembly'} part
   */
  link(line, part) {
    const rows = this.code[part];
    const heaviest = rows.filter((row) => row.line === line || this.code.source.length === 0).sort((left, right) => right.total - left.total)[0];
    this.line = line;
    if (heaviest) this[part].reveal(rows.indexOf(heaviest), true);
    for (const list of [this.source, this.assembly]) list.draw();
    this.explain(this.code.assembly[this.assembly.cursor]);
  }

  /** @param {CodeRow | undefined} row */
  explain(row) {
    const text = row ? row.help ?? 'There is no help for this instruction.' : 'Choose an instruction to see what it does.';
    fill(this.help, !!row && el('code', '', `${row.text.split(/\s/)[0]}  `), el('span', 'faint', text));
  }

  /** @param {CodeRow} row */
  calleesOf(row) {
    const labels = this.calls.filter(({ line, end }) => (row.end ? end === row.end : line === row.line)).map(({ label }) => label);
    return labels.filter((label, index) => labels.findIndex((other) => other.symbol === label.symbol) === index).slice(0, 3);
  }

  /** @param {CodeRow} row */
  render(row) {
    const weight = (/** @type {number} */ value) =>
      styled(el('span', 'weight', value > 0 && amount(value, state.header.unit)), { '--part': `${(100 * value) / this.code.total}%` });
    const [callees, isHot] = [this.calleesOf(row), row.total > 0 && row.total >= this.code.total / 10];
    const advice = row.address ? [] : this.code.advice.filter(({ line }) => line === row.line);
    return el(
      'div',
      `row ${isHot ? 'hot' : ''} ${row.line !== null && row.line === this.line ? 'linked' : ''}`,
      weight(row.self),
      weight(row.total),
      el('span', 'place faint', row.address ?? String(row.line ?? '')),
      el('code', 'faint', row.arrow ?? ''),
      el('code', 'text', row.text + (row.callee && callees.length === 0 ? ` <${row.callee}>` : '')),
      ...callees.map(calleeLink),
      ...advice.map(({ rule, text }) => el('span', { class: 'badge', title: text }, rule)),
    );
  }
}
