// Builds elements. Names come from the profiled program, so they only ever become text nodes.

/** @typedef {Node | string | null | false} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Record<string, string>} attributes Or its classes alone
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function el(tag, attributes = '', ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(typeof attributes === 'string' ? { class: attributes } : attributes)) {
    if (value) element.setAttribute(name, value);
  }
  return fill(element, ...children);
}

/**
 * @template {HTMLElement} Parent
 * @param {Parent} parent
 * @param {Child[]} children
 */
export function fill(parent, ...children) {
  parent.replaceChildren(...children.flatMap((child) => child || []));
  return parent;
}

/**
 * @template {HTMLElement} Styled
 * @param {Styled} element
 * @param {Record<string, string>} properties
 */
export function styled(element, properties) {
  for (const [name, value] of Object.entries(properties)) element.style.setProperty(name, value);
  return element;
}

/**
 * @param {string} text
 * @param {string} title
 * @param {(event: MouseEvent) => void} action
 */
export function button(text, title, action, classes = '') {
  const element = el('button', { type: 'button', title, class: classes }, text);
  element.addEventListener('click', action);
  return element;
}

/**
 * Runs the action of a key, unless the browser has its own use for it.
 * @param {HTMLElement | Document} target
 * @param {Record<string, (event: KeyboardEvent) => void>} actions
 */
export function onKeys(target, actions) {
  target.addEventListener('keydown', (general) => {
    const event = /** @type {KeyboardEvent} */ (general);
    const isTyping = event.target !== target && event.target instanceof Element && event.target.matches('input[type=search], select, textarea');
    if (event.ctrlKey || event.metaKey || event.altKey || isTyping || !Object.keys(actions).includes(event.key)) return;
    event.preventDefault();
    event.stopPropagation();
    actions[event.key](event);
  });
}

/**
 * Makes a job run one at a time. Calls that come meanwhile become one more run.
 * @param {() => Promise<void>} job
 */
export function coalesced(job) {
  let [isRunning, isWanted] = [false, false];
  return async () => {
    isWanted = true;
    if (isRunning) return;
    isRunning = true;
    try {
      while (isWanted) {
        isWanted = false;
        await job();
      }
    } finally {
      isRunning = false;
    }
  };
}

/** A message that lies over a view while it is loading or empty, or has failed. */
export class Notice {
  constructor() {
    this.element = el('div', { class: 'notice', role: 'status' }, 'Loading…');
  }

  /** @param {string} text Empty to hide it */
  show(text, isError = false) {
    this.element.textContent = text;
    this.element.hidden = !text;
    this.element.classList.toggle('error', isError);
  }

  /** @param {() => Promise<string | void>} job It returns what to say where it has nothing to show */
  async during(job) {
    try {
      this.show((await job()) || '');
    } catch (error) {
      this.show(error instanceof Error ? error.message : String(error), true);
    }
  }
}
