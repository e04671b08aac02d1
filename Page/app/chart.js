// The chart above the views: each thread's activity and stack depth, with the selected function's part.
import { styled } from '../widgets/dom.js';
import { color } from '../widgets/paint.js';
import { instant } from '../widgets/units.js';
import { ask } from './api.js';
import { AXIS_HEIGHT, TimeView } from './axis.js';
import { divider } from './divider.js';
import { showEvent } from './stack.js';
import { activeFlags, change, range, state, zoomKey } from './state.js';

/** @typedef {{thread: number, title: string, activity: number[], marked: number[], depths: number[]}} ChartLane */

const LOWEST_LANE = 26;

/** What the views over time depend on: they show what is outside the range too. */
export const timelessKey = () => [state.own.side, state.revision, activeFlags().filter(([name]) => name !== 'from' && name !== 'to')];

export class Chart extends TimeView {
  constructor() {
    super('Chart of the threads');
    this.element.classList.add('chart');
    /** What its activity is. */
    this.series = 'busy';
    this.data = { from: 0, to: 1, offset: 0, lanes: /** @type {ChartLane[]} */ ([]) };
    /** @type {number | undefined} What the user has dragged it to */
    this.height = undefined;
    this.element.append(divider(this.element, (height) => {
      this.height = height;
      this.fit();
      this.refresh();
    }));
  }

  /** Few lanes share all of the height, and many scroll. */
  fit() {
    const count = Math.max(1, this.laneCount);
    const usual = count === 1 ? 52 : count === 2 ? 36 : LOWEST_LANE;
    const height = this.height ?? AXIS_HEIGHT + Math.min(count, 4.5) * usual + 1;
    this.laneHeight = Math.max(LOWEST_LANE, Math.floor((height - AXIS_HEIGHT - 1) / count));
    styled(this.element, { height: `${height}px` });
  }

  /** @returns {unknown} */
  key() { return [timelessKey(), state.selected?.symbol, state.selected?.library]; }

  /** @param {import('./axis.js').Sight} view */
  async load(view) {
    const answer = await ask('chart', { ...view, symbol: state.selected?.symbol, library: state.selected?.library });
    this.data = { ...view, lanes: answer.lanes };
    this.laneCount = answer.count;
    this.fit();
    return answer.count > 0 ? '' : 'No thread has anything in this scope.';
  }

  /** @param {CanvasRenderingContext2D} context */
  drawLanes(context) {
    const [{ from, to, offset, lanes }, x] = [this.data, this.scale];
    const deepest = Math.max(1, ...lanes.map((lane) => Math.max(...lane.depths)));
    lanes.forEach((lane, place) => {
      const [base, room] = [this.top(offset + place + 1) - 1, this.laneHeight - 4];
      const bars = (/** @type {number[]} */ values, /** @type {number} */ full, /** @type {string} */ name) => {
        context.fillStyle = color(name);
        values.forEach((value, column) => {
          const [left, right] = [column, column + 1].map((edge) => Math.round(x(from + ((to - from) * edge) / values.length)));
          if (value > 0) context.fillRect(left, base, right - left, -Math.max(1, value / full));
        });
      };
      // Depth rises from the top of the band that activity fills.
      const band = Math.round(room * 0.45);
      context.translate(0, -band - 1);
      bars(lane.depths, deepest / (room - band - 1), 'depth');
      context.translate(0, band + 1);
      bars(lane.activity, 100 / band, 'activity');
      bars(lane.marked, 100 / band, 'marked');
      this.drawLaneTitle(context, offset + place, lane.title);
    });
  }

  draw() {
    super.draw();
    const context = this.picture.canvas.getContext('2d');
    if (!context) return;
    let x = 12;
    for (const [name, title] of [['depth', 'depth'], ['activity', this.series.slice(0, 8)], ['marked', 'chosen']]) {
      context.fillStyle = color(name);
      context.fillRect(x, 6, 8, 8);
      context.fillStyle = color('faint');
      context.fillText(title, x + 11, 11);
      x += context.measureText(title).width + 19;
    }
  }

  /** @param {import('./axis.js').Point} point */
  async describe({ time, lane: index }) {
    const lane = this.data.lanes[index - this.data.offset];
    const column = Math.floor(((time - this.data.from) / (this.data.to - this.data.from)) * lane?.depths.length);
    if (!lane?.depths[column]) return [];
    const marked = lane.marked[column] > 0 && `${state.selected?.name}: ${lane.marked[column]}%`;
    return [`${lane.title} at ${instant(time, this.pixel)}`, `${this.series} ${lane.activity[column]}% · ${lane.depths[column]} frames deep`, marked || null];
  }

  /**
   * @param {import('./axis.js').Point} point
   * @param {string} how
   */
  act({ time, lane: index }, how) {
    const [lane, times] = [this.data.lanes[index - this.data.offset], range()];
    if (!lane) return;
    if (how === 'open') change({ tab: 'chart', lane: String(lane.thread), zoom: times ? zoomKey(...times) : state.own.zoom });
    if (how !== 'click') return;
    showEvent({ thread: lane.thread, from: Math.max(0, time - 4 * this.pixel), to: time + 4 * this.pixel });
    change({ lane: String(lane.thread) }, state.flags, state.own.tab === 'chart' ? 'replace' : 'quiet');
  }
}
