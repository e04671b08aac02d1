// The page's state, which lives in its address: the flags of `shark report` in order, and a few keys of the page's own.

/**
 * @typedef {object} Session
 * @property {string[]} files
 * @property {string[][]} flags What the page starts with
 * @property {{flag: string, takes: string | null, help: string}[]} steps
 * @property {{name: string, weights: string[]}[]} series
 * @property {{value: string, title: string}[]} processes
 * @property {{value: string, title: string, process: string}[]} threads
 * @property {number | null} duration Null where the session has no times
 * @property {string[]} views
 * @property {boolean} hasTasks
 * @property {boolean} hasObjects
 * @property {boolean} isTrace
 * @property {boolean} isHeap
 * @property {boolean} isStatic
 */

const OWN_KEYS = ['tab', 'side', 'base', 'search', 'order', 'zoom', 'steps', 'heavy', 'tree', 'flame', 'invert', 'normalize', 'lane', 'color', 'mark', 'table', 'code', 'in', 'sql'];

export const state = {
  /** @type {string[][]} */
  flags: [],
  /** @type {Record<string, string | undefined>} */
  own: {},
  /** @type {Session} */
  session: { files: [], flags: [], steps: [], series: [], processes: [], threads: [], duration: null, views: [], hasTasks: false, hasObjects: false, isTrace: false, isHeap: false, isStatic: false },
  /** @type {import('../widgets/types.js').Header} */
  header: { title: '', details: [], quality: [], advice: [], selection: [], unit: 'count', weight: '', total: 0 },
  /** @type {import('../widgets/types.js').Label | undefined} */
  selected: undefined,
  /** It changes while a recording grows. */
  revision: 0,
  canRecord: false,
};

/** Sends `change` when the address has changed, and `select` for a new selection. */
export const events = new EventTarget();

export function readAddress() {
  const pairs = [...new URLSearchParams(location.hash.slice(1))];
  state.flags = pairs.filter(([name]) => !OWN_KEYS.includes(name));
  state.own = Object.fromEntries(pairs.filter(([name]) => OWN_KEYS.includes(name)));
}

/**
 * @param {Record<string, string | undefined>} own An empty value takes a key out
 * @param {string[][]} flags
 * @param {'push' | 'replace' | 'quiet'} how Back undoes only the first, and views do not hear of the last
 */
export function change(own, flags = state.flags, how = 'push') {
  const pairs = Object.entries({ ...state.own, ...own }).flatMap(([name, value]) => (value ? [[name, value]] : []));
  [state.own, state.flags] = [Object.fromEntries(pairs), flags];
  const address = `#${new URLSearchParams([...pairs, ...flags])}`;
  if (address !== location.hash) history[how === 'push' ? 'pushState' : 'replaceState'](null, '', address);
  if (how !== 'quiet') events.dispatchEvent(new Event('change'));
}

/** @param {import('../widgets/types.js').Label} label */
export function select(label) {
  state.selected = label;
  events.dispatchEvent(new Event('select'));
}

/** @param {import('../widgets/types.js').Label | undefined} label */
export function openCode(label) {
  if (!label?.symbol) return;
  select(label);
  change({ tab: 'code', code: label.symbol, in: label.library ?? '' });
}

/** @param {string[]} flag */
export const isStep = ([name]) => state.session.steps.some((step) => step.flag === name);

/** Only `shark diff` takes these. */
const diffFlags = () => (state.own.tab === 'diff' && state.own.normalize ? [['normalize', 'true']] : []);

export const activeFlags = () => [...state.flags.filter((flag) => state.own.steps !== 'off' || !isStep(flag)), ...diffFlags()];

/** What an answer depends on, to tell when a view is out of date. */
export const queryKey = (/** @type {unknown[]} */ ...more) => JSON.stringify([state.own.side, state.own.base, state.revision, activeFlags(), more]);

/** @param {string} name */
export const flagValue = (name) => state.flags.filter((flag) => flag[0] === name).pop()?.[1];

/**
 * The flags, with these values in place of the old ones.
 * @param {Record<string, string | undefined>} values
 */
export function flagsWith(values) {
  const added = Object.entries(values).flatMap(([name, value]) => (value ? [[name, value]] : []));
  return [...state.flags.filter(([name]) => !Object.keys(values).includes(name)), ...added];
}

/** @param {string | undefined} text */
export const numbers = (text) => (text ? text.split('_').map(Number).filter((number) => Number.isSafeInteger(number) && number >= 0) : []);

/** @returns {[number, number]} The times in sight */
export function zoom() {
  const [from, to] = numbers(state.own.zoom);
  return to > from ? [from, to] : [0, state.session.duration ?? 1];
}

/**
 * @param {number} from
 * @param {number} to
 */
export function zoomKey(from, to) {
  const whole = state.session.duration ?? 1;
  const length = Math.round(Math.min(whole, Math.max(1000, to - from)));
  const start = Math.round(Math.max(0, Math.min(from, whole - length)));
  return length < whole ? `${start}_${start + length}` : '';
}

/** @returns {[number, number] | undefined} The times that scope the views */
export function range() {
  /** @type {Record<string, number>} */
  const scales = { ns: 1, us: 1e3, µs: 1e3, ms: 1e6, s: 1e9, sec: 1e9, m: 6e10, min: 6e10, h: 36e11 };
  const [from, to] = ['from', 'to'].map(flagValue).map((text) => parseFloat(text ?? '') * (scales[text?.replace(/[\d. ]/g, '').toLowerCase() ?? ''] ?? 0));
  return Number.isNaN(from) && Number.isNaN(to) ? undefined : [from || 0, Number.isNaN(to) ? state.session.duration ?? 0 : to];
}

/** @param {number[] | undefined} times */
export function setRange(times) {
  // As few digits as tell a thousandth of the range, since they end up in a command.
  const [scale, unit] = !times || times[1] - times[0] > 1e9 ? [1e6, 'ms'] : times[1] - times[0] > 1e6 ? [1e3, 'us'] : [1, 'ns'];
  const [from, to] = times?.map((time) => `${Math.round(time / scale)}${unit}`) ?? [];
  change({}, flagsWith({ from, to }));
}
