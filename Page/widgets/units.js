// Numbers, written as the command line writes them.

/** @param {number} value */
function threeDigits(value) {
  return value.toFixed(Math.abs(value) < 9.995 ? 2 : Math.abs(value) < 99.95 ? 1 : 0);
}

/** @param {number} time */
export function duration(time) {
  if (time < 1e3) return time === 0 ? '0 s' : `${Math.round(time)} ns`;
  if (time < 999.5e3) return `${threeDigits(time / 1e3)} µs`;
  return time < 999.5e6 ? `${threeDigits(time / 1e6)} ms` : `${threeDigits(time / 1e9)} s`;
}

/**
 * A time since the start, with the digits that tell it from one a `step` away.
 * @param {number} time
 * @param {number} step
 */
export function instant(time, step) {
  const [scale, unit] = time < 1e9 && step < 1e8 ? [1e6, 'ms'] : [1e9, 's'];
  return time === 0 ? '0' : `${(time / scale).toFixed(Math.max(0, Math.ceil(Math.log10(scale / Math.max(1, step)) - 1e-9)))} ${unit}`;
}

/**
 * @param {number} weight
 * @param {string} unit
 */
export function amount(weight, unit) {
  if (unit === 'nanoseconds') return duration(weight);
  if (unit !== 'bytes') return weight.toLocaleString('en-US');
  let [size, power] = [weight, 0];
  for (; size >= 999.5; power++) size /= 1024;
  return `${power ? threeDigits(size) : size} ${['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB', 'EiB'][power]}`;
}

/**
 * Only all is 100%, and only nothing is 0%.
 * @param {number} part
 * @param {number} whole
 */
export function percent(part, whole) {
  const share = whole ? part / whole : 0;
  if (share === 0 || share === 1) return `${share * 100}%`;
  return share < 0.0005 ? '<0.1%' : `${(share < 1 ? Math.min(share * 100, 99.9) : share * 100).toFixed(1)}%`;
}
