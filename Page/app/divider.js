// A handle under an element, which drags or steps its height.
import { el, onKeys } from '../widgets/dom.js';

const STEP = 26;
const LOWEST = 48;
/** Of the window, so that the views below stay in sight. */
const LARGEST_SHARE = 0.6;

/**
 * @param {HTMLElement} above
 * @param {(height: number | undefined) => void} resize Undefined asks for its own height again
 */
export function divider(above, resize) {
  const element = el('div', { class: 'divider', role: 'separator', tabindex: '0', 'aria-label': 'Height of the lanes', title: 'Drag to resize; double-click to reset' });
  const set = (/** @type {number} */ height) => resize(Math.round(Math.max(LOWEST, Math.min(height, window.innerHeight * LARGEST_SHARE))));
  element.addEventListener('pointerdown', (event) => element.setPointerCapture(event.pointerId));
  element.addEventListener('pointermove', (event) => element.hasPointerCapture(event.pointerId) && set(event.clientY - above.getBoundingClientRect().top));
  element.addEventListener('dblclick', () => resize(undefined));
  onKeys(element, { ArrowUp: () => set(above.offsetHeight - STEP), ArrowDown: () => set(above.offsetHeight + STEP) });
  return element;
}
