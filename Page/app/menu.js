// The menu of what can be done with the selection.
import { button, el, onKeys, styled } from '../widgets/dom.js';
import { openCode, state } from './state.js';
import { STEP_KEYS, addStep, argumentOf } from './steps.js';

/**
 * @param {number} x
 * @param {number} y
 */
export function showMenu(x, y) {
  const [menu, label] = [el('dialog', { class: 'menu', role: 'menu' }), state.selected];
  /** @type {Record<string, () => void>} */
  const actions = {};
  const item = (/** @type {string} */ text, /** @type {string} */ help, /** @type {string} */ key, /** @type {() => void} */ action) => {
    actions[key] = () => {
      menu.close();
      action();
    };
    const element = button('', help, actions[key]);
    element.setAttribute('role', 'menuitem');
    element.append(el('b', '', text), el('span', 'faint', help), el('kbd', '', key));
    return element;
  };
  const group = (/** @type {string} */ title, /** @type {string | null} */ takes) => {
    const steps = state.session.steps.filter((step) => step.takes === takes && argumentOf(step));
    const items = steps.map((step) => item(step.flag, step.help.replace(/(SYM|LIB)'s/, 'its').replace(/SYM|LIB/, 'it'), STEP_KEYS[step.flag], () => addStep(step)));
    if (takes === 'SYM' && label?.symbol) items.unshift(item('annotate', 'Open its code', 'a', () => openCode(label)));
    if (items.length > 0) menu.append(el('h2', 'symbol', title), ...items);
  };
  group(label?.name ?? '', 'SYM');
  group(label?.library ?? '', 'LIB');
  group('Everywhere', null);
  const move = (/** @type {number} */ step) => {
    const items = [...menu.querySelectorAll('button')];
    items[(items.findIndex((element) => element === document.activeElement) + step + items.length) % items.length].focus();
  };
  onKeys(menu, { ...actions, ArrowDown: () => move(1), ArrowUp: () => move(-1) });
  showDialog(menu);
  styled(menu, {
    left: `${Math.max(0, Math.min(x, innerWidth - menu.offsetWidth - 6))}px`,
    top: `${Math.max(0, Math.min(y, innerHeight - menu.offsetHeight - 6))}px`,
  });
}

/**
 * Escape, or a click outside, ends it.
 * @param {HTMLDialogElement} dialog
 */
export function showDialog(dialog) {
  dialog.addEventListener('close', () => dialog.remove());
  dialog.addEventListener('keydown', (event) => event.stopPropagation());
  dialog.addEventListener('mousedown', (event) => event.target === dialog && dialog.close());
  document.body.append(dialog);
  dialog.showModal();
}

export function showMenuAtSelection() {
  const place = (document.activeElement?.querySelector('.row[aria-selected="true"]') ?? document.querySelector('main'))?.getBoundingClientRect();
  showMenu((place?.left ?? 0) + 280, (place?.top ?? 0) + 22);
}
