// A scrollbar that marks a list's hot rows.
import { el, fill, styled } from '../widgets/dom.js';
import { ROW_HEIGHT } from '../widgets/list.js';

/** Rows that share one of this many bands are one mark. */
const BANDS = 300;

export class HeatBar {
  /** @param {import('../widgets/list.js').List} list */
  constructor(list) {
    this.list = list;
    this.marks = el('div');
    this.thumb = el('div', 'thumb');
    this.element = el('div', { class: 'heat', title: 'Hot lines: click a mark to go there' }, this.thumb, this.marks);
    list.element.addEventListener('scroll', () => this.placeThumb());
    new ResizeObserver(() => this.placeThumb()).observe(list.element);
    this.element.addEventListener('pointerdown', (event) => this.press(event));
    this.element.addEventListener('pointermove', (event) => this.element.hasPointerCapture(event.pointerId) && this.scrollTo(event));
  }

  /** @param {number[]} weights One for each row */
  show(weights) {
    /** @type {Map<number, {row: number, weight: number}>} */
    const bands = new Map();
    weights.forEach((weight, row) => {
      const band = Math.floor((BANDS * row) / weights.length);
      if (weight > (bands.get(band)?.weight ?? 0)) bands.set(band, { row, weight });
    });
    const hottest = Math.max(...[...bands.values()].map(({ weight }) => weight));
    const mark = (/** @type {{row: number, weight: number}} */ { row, weight }) =>
      styled(el('i', { 'data-row': String(row) }), { top: `${(100 * (row + 0.5)) / weights.length}%`, opacity: String(0.25 + (0.75 * weight) / hottest) });
    fill(this.marks, ...[...bands.values()].map(mark));
    // Beside a short list, each mark stands level with its row.
    styled(this.element, { 'max-height': `${weights.length * ROW_HEIGHT}px` });
    this.placeThumb();
  }

  placeThumb() {
    const { scrollTop, clientHeight, scrollHeight } = this.list.element;
    this.thumb.hidden = clientHeight >= scrollHeight;
    styled(this.thumb, { top: `${(100 * scrollTop) / scrollHeight}%`, height: `${(100 * clientHeight) / scrollHeight}%` });
  }

  /** @param {PointerEvent} event */
  press(event) {
    const row = event.target instanceof HTMLElement ? event.target.dataset.row : undefined;
    if (row === undefined) {
      this.element.setPointerCapture(event.pointerId);
      this.scrollTo(event);
      return;
    }
    this.list.reveal(Number(row), true);
    this.list.choose(Number(row));
  }

  /** @param {PointerEvent} event */
  scrollTo(event) {
    const [bar, area] = [this.element.getBoundingClientRect(), this.list.element];
    area.scrollTop = ((event.clientY - bar.top) / bar.height) * area.scrollHeight - area.clientHeight / 2;
  }
}
