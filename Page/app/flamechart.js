// One thread's stacks in time order.
import { el } from '../widgets/dom.js';
import { BOX_HEIGHT, color, drawBox, drawText, showTip, tint } from '../widgets/paint.js';
import { duration, instant } from '../widgets/units.js';
import { ask } from './api.js';
import { TimeView } from './axis.js';
import { timelessKey } from './chart.js';
import { showMenu } from './menu.js';
import { showEvent } from './stack.js';
import { events, numbers, openCode, select, state } from './state.js';

const DEPTH_STEP = 5;

export class FlameChart extends TimeView {
  constructor() {
    super('Flame chart');
    this.laneHeight = BOX_HEIGHT;
    this.thread = 0;
    /** @type {{depth: number, from: number, to: number, label: import('../widgets/types.js').Label}[]} */
    this.boxes = [];
    this.title = el('b');
    const hint = 'Click a lane above for another thread, and zoom with Ctrl and the wheel. A pixel shows one of its samples.';
    this.element.prepend(el('div', 'controls', this.title, el('span', 'faint', hint)));
    events.addEventListener('select', () => this.element.isConnected && this.draw());
  }

  /** @returns {unknown} */
  key() { return [timelessKey(), state.own.lane]; }

  /** @param {import('./axis.js').Sight} view */
  async load(view) {
    const answer = await ask('flame-chart', { ...view, thread: numbers(state.own.lane)[0] });
    this.boxes = Array.from({ length: answer.boxes.length / 4 }, (_, index) => {
      const [depth, from, to, label] = answer.boxes.slice(index * 4, index * 4 + 4);
      return { depth, from, to, label: answer.labels[label] };
    });
    [this.laneCount, this.thread, this.title.textContent] = [answer.height + 1, answer.thread, answer.title];
    return answer.thread === null ? 'No thread has anything in this scope.' : '';
  }

  /** @param {CanvasRenderingContext2D} context */
  drawLanes(context) {
    const [x, search] = [this.scale, state.own.search?.toLowerCase()];
    context.fillStyle = color('faint');
    for (let depth = DEPTH_STEP; depth < this.laneCount; depth += DEPTH_STEP) {
      drawText(context, `${depth} frames deep`, 12, this.top(depth - 1) + this.laneHeight / 2, this.gutter - 18);
    }
    for (const { depth, from, to, label } of this.boxes) {
      const isChosen = !!label.symbol && label.symbol === state.selected?.symbol && label.library === state.selected.library;
      const [fill, isDim] = [color(tint(label.library)), !!search && !label.title.toLowerCase().includes(search)];
      if (x(to) > x(from)) drawBox(context, { x: x(from), y: this.top(depth) + 1, width: x(to) - x(from), text: label.name, fill, isDim, isChosen });
    }
  }

  /** @param {import('./axis.js').Point} point */
  boxAt({ time, lane }) {
    return this.boxes.find((box) => box.depth === lane && box.from <= time && time <= box.to);
  }

  /** @param {import('./axis.js').Point} point */
  async describe(point) {
    const box = this.boxAt(point);
    return box ? [box.label.title, `about ${duration(box.to - box.from)}, from ${instant(box.from, this.pixel)}`, box.label.library] : [];
  }

  /**
   * @param {import('./axis.js').Point} point
   * @param {string} how
   * @param {MouseEvent} [event]
   */
  act(point, how, event) {
    const label = this.boxAt(point)?.label;
    if (!label) return;
    select(label);
    if (how === 'open') openCode(label);
    if (how === 'click') showEvent({ thread: this.thread, from: Math.max(0, point.time - this.pixel), to: point.time + this.pixel });
    if (how !== 'menu' || !event) return;
    event.preventDefault();
    showTip(event);
    showMenu(event.clientX, event.clientY);
  }
}
