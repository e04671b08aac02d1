// The plots of the heap and of the counters.
import { color, drawText } from '../widgets/paint.js';
import { ask } from './api.js';
import { AXIS_HEIGHT, TimeView } from './axis.js';
import { timelessKey } from './chart.js';

/** @typedef {{title: string, marks: {from: number, to: number, height: number, text: string}[]}} Lane */

export class Plots extends TimeView {
  /** @param {'heap' | 'counters'} view */
  constructor(view) {
    super(`Chart of the ${view}`);
    this.view = view;
    /** @type {Lane[]} */
    this.lanes = [];
  }

  /** @returns {unknown} */
  key() { return timelessKey(); }

  /** @param {import('./axis.js').Sight} view */
  async load({ from, to }) {
    this.lanes = (await ask('lanes', { view: this.view, from, to })).lanes;
    this.laneCount = this.lanes.length;
    return this.lanes.length > 0 ? '' : 'There is nothing to plot in this scope.';
  }

  draw() {
    this.laneHeight = Math.max(48, Math.floor((this.picture.area.clientHeight - AXIS_HEIGHT) / Math.max(1, this.laneCount)));
    super.draw();
  }

  /** @param {CanvasRenderingContext2D} context */
  drawLanes(context) {
    const x = this.scale;
    this.lanes.forEach(({ title, marks }, lane) => {
      const [name, ...figures] = title.split(/, (?=up to)|: (?=[\d.]+ \w*B at)/);
      context.fillStyle = color('activity');
      for (const mark of marks) {
        const left = Math.round(x(mark.from));
        context.fillRect(left, this.top(lane + 1) - 1, Math.max(1, Math.round(x(mark.to)) - left), -Math.max(1, mark.height * (this.laneHeight - 10)));
      }
      this.drawLaneTitle(context, lane, name);
      context.fillStyle = color('faint');
      drawText(context, (this.view === 'heap' ? 'peak ' : '') + figures.join(), 12, this.top(lane) + 31, this.gutter - 18);
    });
  }

  /** @param {import('./axis.js').Point} point */
  async describe({ time, lane }) {
    const mark = this.lanes[lane]?.marks.find(({ from, to }) => from <= time && time < to);
    return mark ? [mark.text] : [];
  }
}
