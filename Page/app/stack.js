// The side panel: the heaviest stack of the selection, or the stack of one sample or event.
import { StackPanel } from '../widgets/chrome.js';
import { coalesced } from '../widgets/dom.js';
import { amount, duration, instant } from '../widgets/units.js';
import { ask } from './api.js';
import { showMenu } from './menu.js';
import { events, openCode, select, state } from './state.js';

/** @typedef {{thread: number, from: number, to: number, tier?: string}} Spot */
/** @typedef {{text: string, time: number, from: number, to: number, cpu: number | null, thread: string, stack: import('../widgets/types.js').Label[]}} Occurrence */

export const panel = new StackPanel({ choose: select, open: openCode, menu: showMenu });

/** @type {() => Promise<void>} */
let wanted = async () => {};
const update = coalesced(() => wanted().catch((error) => panel.show('No stack', error.message, [], -1)));

/**
 * @param {string} view
 * @param {number[]} path
 */
export function showHeaviest(view, path) {
  wanted = async () => {
    const answer = await ask('outline', { view, path, extends: true, level: 1e9, search: state.own.tab === 'flame' ? '' : state.own.search });
    panel.showHeaviest(answer.path, view === 'heavy', path.length, (weight) => amount(weight, state.header.unit));
  };
  update();
}

/** @param {Occurrence} event */
export function placeOf(event) {
  return [event.thread, `at ${instant(event.time, 1000)}`, event.cpu !== null && `CPU ${event.cpu}`].filter(Boolean).join(' · ');
}

/** @param {Spot} spot */
export function showEvent(spot) {
  wanted = async () => {
    /** @type {Occurrence | null} */
    const event = await ask('event', { ...spot, from: Math.round(spot.from), to: Math.round(spot.to) });
    events.dispatchEvent(new Event('stack'));
    if (!event) return panel.show('Nothing here', `This thread has nothing within ${duration((spot.to - spot.from) / 2)} of that time.`, [], -1);
    const frames = event.stack.map((label) => ({ label, note: '', part: 0 }));
    return panel.show(event.text, placeOf(event) + (frames.length > 0 ? '' : ' · no stack'), frames, frames.length - 1);
  };
  update();
}
