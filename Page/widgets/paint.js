// Colours, canvases and the tooltip.
import { el, fill, styled } from './dom.js';

export const BOX_HEIGHT = 18;
const TINTS = 9;
/** @type {Map<string, number>} */
const tintOfKey = new Map();
/** @type {Map<string, string>} */
const themeColors = new Map();
const tooltip = el('div', { class: 'tooltip', hidden: 'hidden' });

/** @param {string} name A variable of theme.css */
export function color(name) {
  if (!themeColors.has(name)) themeColors.set(name, getComputedStyle(document.body).getPropertyValue(`--${name}`).trim());
  return themeColors.get(name) ?? '';
}

/**
 * The variable that colours a library, or any other key, for as long as the page is open.
 * @param {string | null} key
 */
export function tint(key) {
  if (key === '[kernel]') return 'kernel';
  if (!key) return 'neutral';
  if (!tintOfKey.has(key)) tintOfKey.set(key, tintOfKey.size % TINTS);
  return `tint-${tintOfKey.get(key)}`;
}

/** @param {string} variable */
export function swatch(variable) {
  return styled(el('i', 'swatch'), { background: `var(--${variable})` });
}

/** @param {'light' | 'dark'} theme */
export function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
  themeColors.clear();
  window.dispatchEvent(new Event('theme'));
}

/**
 * Clears a canvas, and gives it this size in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
export function surface(canvas, width, height) {
  [canvas.width, canvas.height] = [Math.round(width * devicePixelRatio), Math.round(height * devicePixelRatio)];
  styled(canvas, { width: `${width}px`, height: `${height}px` });
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = `12px ${color('font')}`;
  context.textBaseline = 'middle';
  return context;
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {string} text
 * @param {number} x
 * @param {number} y
 * @param {number} room
 */
export function drawText(context, text, x, y, room) {
  if (room < 20) return;
  const width = context.measureText(text).width;
  context.fillText(width <= room ? text : `${text.slice(0, Math.max(1, Math.floor((text.length * (room - 12)) / width)))}…`, x, y, room);
}

/**
 * One frame of a flame graph or a flame chart.
 * @param {CanvasRenderingContext2D} context
 * @param {{x: number, y: number, width: number, text: string, fill: string, isDim?: boolean, isChosen?: boolean, isExact?: boolean}} box
 */
export function drawBox(context, box) {
  const width = Math.max(0.6, box.width - (box.width > 3 ? 1 : 0));
  // The shade follows the name's scope, so that the parts of one library stand apart.
  const scope = box.text.replace(/(::|\.)[^:.]*$/, '');
  const shade = box.isExact ? 0 : [...scope.slice(0, 40)].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 101, 0) / 230;
  context.globalAlpha = box.isDim ? 0.25 : 1 - shade;
  context.fillStyle = box.fill;
  context.fillRect(box.x, box.y, width, BOX_HEIGHT - 1);
  context.globalAlpha = box.isDim ? 0.6 : 1;
  context.fillStyle = color('text');
  drawText(context, box.text, box.x + 4, box.y + BOX_HEIGHT / 2, width - 7);
  context.globalAlpha = 1;
  if (!box.isChosen) return;
  [context.strokeStyle, context.lineWidth] = [color('text'), 1.5];
  context.strokeRect(box.x + 0.75, box.y + 0.75, Math.max(0.5, width - 1.5), BOX_HEIGHT - 2.5);
}

/**
 * @param {MouseEvent} event
 * @param {(string | null | undefined)[]} lines None to hide it
 */
export function showTip(event, ...lines) {
  tooltip.hidden = lines.length === 0;
  document.body.append(fill(tooltip, ...lines.map((line) => !!line && el('div', '', line))));
  const isAbove = event.clientY + 20 + tooltip.offsetHeight > innerHeight;
  styled(tooltip, {
    left: `${Math.max(4, Math.min(event.clientX + 12, innerWidth - tooltip.offsetWidth - 8))}px`,
    top: `${isAbove ? event.clientY - tooltip.offsetHeight - 8 : event.clientY + 18}px`,
  });
}

/**
 * A scrolling area with a canvas that only ever covers what is in sight.
 * @param {string} name
 * @param {() => void} moved Called when it is scrolled or resized, or the colours change
 */
export function scrollingCanvas(name, moved) {
  const [canvas, spacer] = [el('canvas'), el('div')];
  const area = el('div', { class: 'scroller', tabindex: '0', role: 'application', 'aria-label': name }, spacer);
  const movedInSight = () => area.clientWidth > 0 && moved();
  spacer.append(canvas);
  area.addEventListener('scroll', movedInSight);
  area.addEventListener('mouseleave', (event) => showTip(event));
  window.addEventListener('theme', movedInSight);
  new ResizeObserver(() => requestAnimationFrame(movedInSight)).observe(area);
  /** @param {number} height Of all that there is to see */
  const begin = (height) => {
    styled(spacer, { height: `${Math.max(height, area.clientHeight)}px` });
    return surface(canvas, area.clientWidth, area.clientHeight);
  };
  return { area, canvas, begin };
}
