// A trace's timeline: each thread's states, with its system calls, faults, interrupts, wake-ups and signposts above them.
import { el, fill } from '../widgets/dom.js';
import { color, drawText, swatch, tint } from '../widgets/paint.js';
import { ask } from './api.js';
import { TimeView } from './axis.js';
import { timelessKey } from './chart.js';
import { placeOf, showEvent } from './stack.js';
import { change, numbers, state, zoomKey } from './state.js';
import { picker } from './toolbar.js';

/** @typedef {{thread: number, title: string, parts: {tier: string, marks: number[]}[]}} TraceLane A mark is six numbers */

/** From the top of a lane down. @type {Record<string, number>} */
const HEIGHTS = { signposts: 16, wakeups: 6, interrupts: 5, faults: 6, syscalls: 15, states: 17 };
const STATES = ['running', 'runnable', 'blocked'];
const MOST_ARROWS = 150;

/**
 * Shows an event of the trace table in its place.
 * @param {{start: number, duration: number | null, tid: number, series: string}} row
 */
export function revealInTimeline({ start: time, duration, tid, series }) {
  const margin = Math.max(20000, 2 * (duration ?? 0));
  const tier = Math.max(0, Object.keys(HEIGHTS).reverse().indexOf(series));
  change({ tab: 'timeline', zoom: zoomKey(time - margin, time + (duration ?? 0) + margin), mark: `${tid}_${time + Math.floor((duration ?? 0) / 2)}_${tier}` });
}

export class Timeline extends TimeView {
  constructor() {
    super('Timeline');
    this.data = { offset: 0, lanes: /** @type {TraceLane[]} */ ([]), texts: /** @type {string[]} */ ([]) };
    /** @type {Map<string, {top: number, height: number}>} */
    this.tiers = new Map();
    /** @type {string | undefined} */
    this.revealed = undefined;
    this.choice = el('span');
    this.legend = el('span', 'legend');
    this.element.prepend(el('div', 'controls', this.choice, this.legend));
  }

  /** @returns {unknown} */
  key() { return [timelessKey(), state.own.color, state.own.mark]; }

  /** @param {import('./axis.js').Sight} view */
  async load(view) {
    const [tid, time, tierIndex] = numbers(state.own.mark);
    const answer = await ask('timeline', { ...view, color: state.own.color, thread: tid });
    this.data = { offset: view.offset, lanes: answer.lanes, texts: answer.texts };
    [this.laneCount, this.laneHeight] = [answer.count, 4];
    this.tiers.clear();
    for (const [tier, height] of Object.entries(HEIGHTS).filter(([name]) => answer.tiers.includes(name))) {
      this.tiers.set(tier, { top: this.laneHeight, height: height - 1 });
      this.laneHeight += height;
    }
    this.laneHeight = Math.max(24, this.laneHeight + 3);
    const choices = [{ value: '', title: 'state' }, { value: 'cpu', title: 'CPU' }, { value: 'reason', title: 'switch reason' }];
    if (this.choice.querySelector('select')?.value !== (state.own.color ?? '')) {
      fill(this.choice, picker('Colour by', choices, state.own.color ?? '', (value) => change({ color: value })));
    }
    if (answer.found !== null && this.revealed !== state.own.mark) {
      const tier = Object.keys(HEIGHTS).reverse()[tierIndex];
      this.cursor = { time, lane: answer.found, y: this.tiers.get(tier)?.top ?? 0 };
      this.draw();
      this.move(0, 0, false);
      const spot = this.spotAt(this.cursor);
      if (spot) showEvent(spot);
      if (spot) this.revealed = state.own.mark;
    }
    return answer.count > 0 ? '' : 'No thread has anything in this scope.';
  }

  /** @param {CanvasRenderingContext2D} context */
  drawLanes(context) {
    const [{ offset, lanes, texts }, x] = [this.data, this.scale];
    const [legend, arrows] = [/** @type {Map<string, string>} */ (new Map()), /** @type {number[][]} */ ([])];
    lanes.forEach((lane, place) => {
      for (const { tier, marks } of lane.parts) {
        const { top, height } = this.tiers.get(tier) ?? { top: 0, height: 0 };
        const y = this.top(offset + place) + top;
        for (let at = 0; at < marks.length; at += 6) {
          const [from, to, filled, key, name, woken] = marks.slice(at, at + 6);
          const variable = tier !== 'states' ? tier : STATES.includes(texts[key]) ? texts[key] : tint(texts[key]);
          // A mark is at least a pixel wide, so a shorter state makes up for that in height.
          const tall = tier === 'states' && variable !== 'blocked' ? height * Math.max(0.2, filled / 100) : height;
          const [left, width] = [x(from), Math.max(1, x(to) - x(from))];
          legend.set(texts[key], variable);
          context.fillStyle = color(variable);
          context.fillRect(left, y + height - tall, width - (width > 6 ? 0.5 : 0), tall);
          context.fillStyle = color(variable === 'running' || variable === 'syscalls' ? 'page' : 'text');
          const text = tier === 'states' && variable !== 'blocked' ? texts[key] : texts[name];
          if (height > 12 && name >= 0) drawText(context, text, left + 4, y + height / 2 + 0.5, width - 6);
          if (woken >= 0 && woken !== offset + place) arrows.push([left, y, this.top(woken + 1) - 12]);
        }
      }
      this.drawLaneTitle(context, offset + place, lane.title);
    });
    context.strokeStyle = color('wakeups');
    for (const [left, from, to] of arrows.length <= MOST_ARROWS ? arrows : []) {
      const back = to > from ? -5 : 5;
      context.stroke(new Path2D(`M${left + 0.5} ${from}V${to}m-3 ${back}l3 ${-back}l3 ${back}`));
    }
    fill(this.legend, ...[...legend].sort().slice(0, 16).map(([text, variable]) => el('span', '', swatch(variable), text)));
  }

  /** @param {import('./axis.js').Point} point */
  spotAt({ time, lane, y }) {
    const thread = this.data.lanes[lane - this.data.offset]?.thread;
    const tier = [...this.tiers].find(([, place]) => y <= place.top + place.height)?.[0] ?? 'states';
    const slack = Math.min(time, 3 * this.pixel);
    return thread === undefined ? undefined : { thread, tier, from: Math.round(time - slack), to: Math.round(time + slack) };
  }

  /** @param {import('./axis.js').Point} point */
  async describe(point) {
    const spot = this.spotAt(point);
    /** @type {import('./stack.js').Occurrence | undefined} */
    const event = spot && (await ask('event', spot));
    return event ? [event.text, placeOf(event), event.stack.slice(-3).reverse().map((label) => label.name).join(' ← ')] : [];
  }

  /**
   * @param {import('./axis.js').Point} point
   * @param {string} how
   */
  act(point, how) {
    const spot = this.spotAt(point);
    if (spot && how === 'click') showEvent(spot);
  }
}
