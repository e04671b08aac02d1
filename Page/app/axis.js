// Lanes over a time axis: what the chart, the flame chart, the timeline and the plots share. All have the same zoom.
import { Notice, coalesced, el, onKeys } from '../widgets/dom.js';
import { color, drawText, scrollingCanvas, showTip } from '../widgets/paint.js';
import { instant } from '../widgets/units.js';
import { change, range, setRange, state, zoom, zoomKey } from './state.js';

export const GUTTER = 190;
export const AXIS_HEIGHT = 20;

/**
 * @param {number} factor
 * @param {number} anchor The part of the width that stays in place
 */
export function zoomBy(factor, anchor) {
  const [from, to] = zoom();
  const start = from + (to - from) * anchor * (1 - factor);
  change({ zoom: zoomKey(start, start + (to - from) * factor) }, state.flags, 'replace');
}

/** @param {number} part Of the width */
export function panBy(part) {
  const [from, to] = zoom();
  change({ zoom: zoomKey(from + (to - from) * part, to + (to - from) * part) }, state.flags, 'replace');
}

/** @typedef {{time: number, lane: number, y: number}} Point `y` counts from the top of its lane */

/** @typedef {{from: number, to: number, width: number, offset: number, count: number}} Sight The times and lanes to ask for */

/** A subclass gives `laneHeight`, `key`, `load` and `drawLanes`, and answers the pointer. */
export class TimeView {
  /** @param {string} name */
  constructor(name) {
    this.laneCount = 0;
    this.laneHeight = 28;
    this.gutter = GUTTER;
    this.loaded = '';
    /** @type {Point | undefined} */
    this.cursor = undefined;
    /** @type {{start: number, end: number} | undefined} */
    this.drag = undefined;
    this.notice = new Notice();
    this.picture = scrollingCanvas(name, () => this.refresh());
    this.element = el('section', 'pane', this.picture.area, this.notice.element);
    this.fetch = coalesced(async () => {
      const [[from, to], offset] = [zoom(), Math.floor(this.picture.area.scrollTop / this.laneHeight / 4) * 4];
      const view = { from, to, width: Math.round(this.width), offset, count: Math.ceil(Math.max(160, this.picture.area.clientHeight) / this.laneHeight) + 4 };
      const key = JSON.stringify([view, this.key()]);
      if (key === this.loaded || this.width < 1) return;
      this.loaded = key;
      await this.notice.during(() => this.load(view));
      this.draw();
    });
    this.listen();
  }

  /** @returns {unknown} What its data depends on, beside the zoom and the size */
  key() { return ''; }

  /**
   * @param {Sight} _view
   * @returns {Promise<string>} What to say where there is nothing to draw
   */
  async load(_view) { return ''; }

  /** @param {CanvasRenderingContext2D} _context */
  drawLanes(_context) {}

  /**
   * @param {Point} _point
   * @returns {Promise<(string | null | undefined)[]>} The lines of its tooltip
   */
  async describe(_point) { return []; }

  /**
   * @param {Point} _point
   * @param {'click' | 'open' | 'menu'} _how
   * @param {MouseEvent} [_event]
   */
  act(_point, _how, _event) {}

  get width() { return this.picture.area.clientWidth - this.gutter; }

  /** The time that one pixel stands for. */
  get pixel() { return (zoom()[1] - zoom()[0]) / this.width; }

  /** Converts a time to a place within the plot. */
  get scale() {
    const [[from], { pixel, gutter, width }] = [zoom(), this];
    return (/** @type {number} */ time) => gutter + Math.max(0, Math.min(width, (time - from) / pixel));
  }

  /** @param {number} lane */
  top(lane) { return AXIS_HEIGHT + lane * this.laneHeight - this.picture.area.scrollTop; }

  refresh() {
    this.draw();
    this.fetch();
  }

  /** @param {MouseEvent} event */
  pointAt(event) {
    const place = this.picture.canvas.getBoundingClientRect();
    const y = Math.max(0, event.clientY - place.top - this.top(0));
    const time = zoom()[0] + Math.max(0, Math.min(this.width, event.clientX - place.left - this.gutter)) * this.pixel;
    return { time, lane: Math.floor(y / this.laneHeight), y: y % this.laneHeight };
  }

  listen() {
    const { area, canvas } = this.picture;
    /** @type {MouseEvent | undefined} */
    let pointer;
    const tip = coalesced(async () => {
      const lines = pointer ? await this.describe(this.pointAt(pointer)).catch(() => []) : [];
      if (pointer) showTip(pointer, ...lines);
    });
    canvas.addEventListener('pointerdown', (event) => {
      if (event.button !== 0) return;
      this.drag = { start: this.pointAt(event).time, end: this.pointAt(event).time };
      canvas.setPointerCapture(event.pointerId);
      showTip(event);
    });
    canvas.addEventListener('pointermove', (event) => {
      pointer = this.drag ? undefined : event;
      if (!this.drag) return tip();
      this.drag.end = this.pointAt(event).time;
      return this.draw();
    });
    canvas.addEventListener('pointerleave', () => (pointer = undefined));
    canvas.addEventListener('pointerup', (event) => {
      if (this.drag && !this.endDrag()) this.act((this.cursor = this.pointAt(event)), 'click');
      this.draw();
    });
    canvas.addEventListener('dblclick', (event) => {
      showTip(event);
      this.act(this.pointAt(event), 'open');
    });
    canvas.addEventListener('contextmenu', (event) => this.act(this.pointAt(event), 'menu', event));
    canvas.addEventListener('wheel', (event) => {
      const sideways = event.shiftKey ? event.deltaY || event.deltaX : Math.abs(event.deltaX) > Math.abs(event.deltaY) ? event.deltaX : 0;
      if (event.ctrlKey || event.metaKey) zoomBy(1.004 ** Math.max(-150, Math.min(150, event.deltaY)), (this.pointAt(event).time - zoom()[0]) / this.pixel / this.width);
      else if (sideways) panBy(sideways / this.width);
      else return;
      event.preventDefault();
    }, { passive: false });
    area.addEventListener('keyup', (event) => event.key === 'Shift' && this.endDrag());
    onKeys(area, {
      ArrowLeft: (event) => this.move(-1, 0, event.shiftKey),
      ArrowRight: (event) => this.move(1, 0, event.shiftKey),
      ArrowUp: () => this.move(0, -1, false),
      ArrowDown: () => this.move(0, 1, false),
      Enter: () => this.cursor && this.act(this.cursor, 'click'),
    });
  }

  /** Returns whether it was long enough to be a range. */
  endDrag() {
    const times = this.drag ? [this.drag.start, this.drag.end].sort((left, right) => left - right) : [0, 0];
    const isRange = times[1] - times[0] > Math.max(2, 3 * this.pixel);
    this.drag = undefined;
    if (isRange) setRange(times);
    return isRange;
  }

  /**
   * @param {number} across
   * @param {number} down
   * @param {boolean} selects
   */
  move(across, down, selects) {
    const [[from, to], { area }] = [zoom(), this.picture];
    const old = this.cursor ?? { time: from, lane: 0, y: this.laneHeight - 4 };
    const time = Math.max(from, Math.min(to, old.time + (across * (to - from)) / 50));
    this.cursor = { time, lane: Math.max(0, Math.min(this.laneCount - 1, old.lane + down)), y: old.y };
    if (selects) this.drag = { start: this.drag?.start ?? old.time, end: time };
    const top = this.cursor.lane * this.laneHeight;
    area.scrollTop = Math.max(top + this.laneHeight + AXIS_HEIGHT - area.clientHeight, Math.min(area.scrollTop, top));
    this.draw();
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {number} lane
   * @param {string} title
   */
  drawLaneTitle(context, lane, title) {
    context.fillStyle = color('line');
    context.fillRect(0, this.top(lane + 1) - 1, this.gutter + this.width, 1);
    context.fillStyle = color('text');
    drawText(context, title, 12, this.top(lane) + Math.min(14, this.laneHeight / 2), this.gutter - 18);
  }

  draw() {
    const context = this.picture.begin(AXIS_HEIGHT + this.laneCount * this.laneHeight);
    const [{ clientWidth: width, clientHeight: height }, x, [from, to]] = [this.picture.area, this.scale, zoom()];
    if (this.width < 1) return;
    this.drawLanes(context);
    context.fillStyle = color('page');
    context.fillRect(0, 0, width, AXIS_HEIGHT);
    const power = 10 ** Math.floor(Math.log10(this.pixel * 110));
    const step = power * ([1, 2, 5].find((factor) => factor * power >= this.pixel * 110) ?? 10);
    for (let time = Math.ceil(from / step) * step; time < to; time += step) {
      context.fillStyle = color('line');
      context.fillRect(Math.round(x(time)), 4, 1, AXIS_HEIGHT - 4);
      context.fillStyle = color('faint');
      if (x(time) + 5 + context.measureText(instant(time, step)).width < width) context.fillText(instant(time, step), x(time) + 5, 11);
    }
    context.fillStyle = color('line');
    context.fillRect(0, AXIS_HEIGHT - 1, width, 1);
    const times = this.drag && this.drag.start !== this.drag.end ? [this.drag.start, this.drag.end] : range();
    if (times) {
      const [left, right] = times.map(x).sort((one, other) => one - other);
      context.fillStyle = `${color('page')}a8`;
      context.fillRect(this.gutter, AXIS_HEIGHT, left - this.gutter, height);
      context.fillRect(right, AXIS_HEIGHT, width, height);
      context.fillStyle = color('accent');
      for (const edge of [left, right - 1]) context.fillRect(edge, 0, 1, height);
      context.fillRect(left, AXIS_HEIGHT - 3, right - left, 3);
    }
    if (!this.cursor || this.cursor.time < from || this.cursor.time > to || this.top(this.cursor.lane) < AXIS_HEIGHT) return;
    context.fillStyle = color('text');
    context.fillRect(x(this.cursor.time) - 1, this.top(this.cursor.lane), 2, this.laneHeight);
  }
}
