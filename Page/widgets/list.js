// A list of any length, of which only the rows in sight exist.
import { el, fill, onKeys, styled } from './dom.js';

export const ROW_HEIGHT = 22;
// Browsers limit the height of an element.
const TALLEST = 8e6;

export class List {
  /**
   * @param {string} name
   * @param {(first: number, end: number) => HTMLElement[]} render
   * @param {{choose: (index: number) => void, open: (index: number) => void, menu?: (x: number, y: number) => void}} actions
   */
  constructor(name, render, actions) {
    this.count = 0;
    this.cursor = -1;
    this.render = render;
    this.actions = actions;
    this.rows = el('div', { class: 'rows', role: 'rowgroup' });
    this.spacer = el('div', '', this.rows);
    this.element = el('div', { class: 'scroller list', tabindex: '0', role: 'treegrid', 'aria-label': name }, this.spacer);
    this.element.addEventListener('scroll', () => this.draw());
    new ResizeObserver(() => requestAnimationFrame(() => this.draw())).observe(this.element);
    this.element.addEventListener('mousedown', (event) => this.press(event));
    this.element.addEventListener('contextmenu', (event) => {
      if (actions.menu) event.preventDefault();
      actions.menu?.(event.clientX, event.clientY);
    });
    const page = () => Math.floor(this.element.clientHeight / ROW_HEIGHT) - 1;
    onKeys(this.element, {
      ArrowDown: () => this.choose(this.cursor + 1),
      ArrowUp: () => this.choose(this.cursor - 1),
      PageDown: () => this.choose(this.cursor + page()),
      PageUp: () => this.choose(this.cursor - page()),
      Home: () => this.choose(0),
      End: () => this.choose(this.count - 1),
      Enter: () => this.cursor >= 0 && actions.open(this.cursor),
    });
  }

  /**
   * Choosing a row draws it anew, so a click would never end on the element where it began.
   * @param {MouseEvent} event
   */
  press(event) {
    const row = event.target instanceof Element ? event.target.closest('[aria-rowindex]') : null;
    if (!row || event.defaultPrevented) return;
    const index = Number(row.getAttribute('aria-rowindex')) - 1;
    event.preventDefault();
    this.element.focus();
    this.choose(index);
    if (event.detail === 2 && event.button === 0) this.actions.open(index);
  }

  /** How many pixels of rows pass for each pixel that is scrolled. */
  get scale() {
    const [whole, shown] = [this.count * ROW_HEIGHT, this.element.clientHeight];
    return whole > TALLEST ? (whole - shown) / (TALLEST - shown) : 1;
  }

  /** @param {number} count */
  resize(count) {
    this.count = count;
    styled(this.spacer, { height: `${Math.min(count * ROW_HEIGHT, TALLEST)}px` });
    this.draw();
  }

  draw() {
    const top = this.element.scrollTop * this.scale;
    const first = Math.min(this.count, Math.floor(top / ROW_HEIGHT));
    const rows = this.render(first, Math.min(this.count, Math.ceil((top + this.element.clientHeight) / ROW_HEIGHT)));
    rows.forEach((row, place) => {
      row.setAttribute('role', 'row');
      row.setAttribute('aria-rowindex', String(first + place + 1));
      row.setAttribute('aria-selected', String(first + place === this.cursor));
    });
    styled(fill(this.rows, ...rows), { transform: `translateY(${this.element.scrollTop - (top % ROW_HEIGHT)}px)` });
  }

  /** @param {number} index */
  choose(index) {
    if (this.count === 0) return;
    this.reveal(Math.max(0, Math.min(index, this.count - 1)));
    this.actions.choose(this.cursor);
  }

  /** @param {number} index */
  reveal(index, isCentred = false) {
    const [top, height, place] = [this.element.scrollTop * this.scale, this.element.clientHeight, index * ROW_HEIGHT];
    const wanted = Math.max(place + ROW_HEIGHT - height, Math.min(top, place));
    if (wanted !== top) this.element.scrollTop = Math.ceil((isCentred ? place - height / 2 : wanted) / this.scale);
    this.cursor = index;
    this.draw();
  }
}

/**
 * The triangle that opens a row.
 * @param {boolean} opens
 * @param {boolean} isOpen
 * @param {number} level
 * @param {() => void} toggle
 */
export function twisty(opens, isOpen, level, toggle) {
  const element = styled(el('span', opens ? `twisty ${isOpen ? 'open' : 'closed'}` : 'twisty'), { 'margin-left': `${level * 12}px` });
  element.addEventListener('mousedown', (event) => {
    if (!opens || event.button !== 0) return;
    event.preventDefault();
    toggle();
  });
  return element;
}
