// What stands around the views: the title, the quality line, tabs and the stack of the selection.
import { button, el, fill, onKeys, styled } from './dom.js';
import { List } from './list.js';
import { setTheme, swatch, tint } from './paint.js';

/** @typedef {import('./types.js').Label} Label */

export function toggleTheme() {
  const theme = document.documentElement.dataset.theme === 'dark' ? 'light' : 'dark';
  setTheme(theme);
  try {
    localStorage.setItem('theme', theme);
  } catch {
    // A sandboxed report has no storage, and forgets the choice.
  }
}

/** Follows the system until the reader chooses. */
export function themeButton() {
  const system = matchMedia('(prefers-color-scheme: dark)');
  const follow = () => setTheme(system.matches ? 'dark' : 'light');
  system.addEventListener('change', follow);
  follow();
  try {
    const stored = localStorage.getItem('theme');
    if (stored === 'dark' || stored === 'light') setTheme(stored);
  } catch {
    // As above.
  }
  return button('◐', 'Light or dark', toggleTheme);
}

/** @param {import('./types.js').Header} header */
export function titleOf(header) {
  return el('h1', { title: header.title }, el('span', 'subject', header.title), el('span', 'faint', header.details.join(' · ')));
}

/** @param {import('./types.js').Header} header */
export function qualityOf(header) {
  const warnings = header.advice.map((line) => el('p', 'warning', line));
  const count = warnings.length === 1 ? '1 warning' : `${warnings.length} warnings`;
  if (warnings.length === 0) return el('div', 'quality', header.quality.join(' · '));
  return el('details', 'quality', el('summary', '', header.quality.join(' · '), el('span', 'warning', `${count}: ${header.advice[0]}`)), ...warnings);
}

/**
 * @param {{key: string, title: string}[]} tabs
 * @param {string} current
 * @param {(key: string) => void} choose
 */
export function tabBar(tabs, current, choose) {
  const buttons = tabs.map(({ key, title }, index) => {
    const tab = button(title, index < 9 ? `Key ${index + 1}` : '', () => choose(key));
    tab.setAttribute('role', 'tab');
    tab.setAttribute('aria-selected', String(key === current));
    return tab;
  });
  return el('nav', { class: 'tabs', role: 'tablist' }, ...buttons);
}

/** @param {(text: string) => void} changed */
export function searchBox(changed) {
  const box = el('input', { type: 'search', placeholder: 'Search  /', 'aria-label': 'Search names', spellcheck: 'false' });
  const leave = () => /** @type {HTMLElement | null} */ (document.querySelector('main .scroller'))?.focus();
  box.addEventListener('input', () => changed(box.value.trim()));
  onKeys(box, {
    Enter: leave,
    ArrowDown: leave,
    Escape: () => {
      changed((box.value = ''));
      leave();
    },
  });
  return box;
}

/**
 * In a narrow place, the end of a name says the most.
 * @param {string} name
 */
function lastScopes(name) {
  const parts = name.length > 28 && !name.includes('(') ? name.split(/::(?![^<]*>)/) : [name];
  return parts.length > 1 ? `…${parts.slice(parts.slice(-2).join().length > 28 ? -1 : -2).join('::')}` : name;
}

/** One stack, from its root down. */
export class StackPanel {
  /** @param {{choose: (label: Label) => void, open: (label: Label) => void, menu?: (x: number, y: number) => void}} actions */
  constructor(actions) {
    /** @type {{label: Label, note: string, part: number}[]} */
    this.frames = [];
    this.heading = el('div', 'heading-block');
    const render = (/** @type {number} */ first, /** @type {number} */ end) =>
      this.frames.slice(first, end).map(({ label, note, part }) => {
        const weight = !!note && styled(el('span', 'weight', note), { '--part': `${100 * part}%` });
        return el('div', { class: 'row', title: `${label.title}\n${label.library ?? ''}` }, weight, el('span', 'name', swatch(tint(label.library)), el('span', 'symbol', lastScopes(label.name))));
      });
    this.list = new List('Stack', render, {
      choose: (index) => actions.choose(this.frames[index].label),
      open: (index) => actions.open(this.frames[index].label),
      menu: actions.menu,
    });
    this.element = el('aside', 'pane stack', this.heading, this.list.element);
    this.clear();
  }

  clear() {
    this.show('Stack', 'Select a function, a sample or an event.', [], -1);
  }

  /**
   * @param {string} title
   * @param {string} detail
   * @param {{label: Label, note: string, part: number}[]} frames
   * @param {number} chosen
   */
  show(title, detail, frames, chosen) {
    this.frames = frames;
    fill(this.heading, el('h2', '', title), el('p', 'faint', detail));
    this.list.resize(frames.length);
    this.list.reveal(chosen, true);
  }

  /**
   * @param {import('./types.js').Row[]} path It goes on past the selection, which is `length` rows down
   * @param {boolean} isBottomUp
   * @param {number} length
   * @param {(weight: number) => string} describe
   */
  showHeaviest(path, isBottomUp, length, describe) {
    const frames = path.map((row) => ({ label: row.label, note: describe(row.weight), part: row.weight / path[0].weight }));
    const label = path[length - 1]?.label;
    this.show('Heaviest stack', label?.title ?? '', isBottomUp ? frames.reverse() : frames, isBottomUp ? path.length - length : length - 1);
  }
}
