// The bar that records: a picker of configs, Start and Stop, and what the recorder has said.
import { button, el, fill } from '../widgets/dom.js';
import { ask } from './api.js';

/**
 * @typedef {object} Status
 * @property {string} subject
 * @property {{name: string, summary: string, obstacle: string | null}[]} configs
 * @property {boolean} isRecording
 * @property {string[]} messages
 * @property {number} fileCount
 * @property {number} revision It changes whenever a file does
 */

const POLL_MILLISECONDS = 500;

/** New numbers would close a menu under the pointer. */
const isMenuOpen = () => !!document.querySelector(CSS.supports('selector(:open)') ? 'dialog[open], select:open' : 'dialog[open]');

export class RecorderBar {
  /**
   * @param {Status} status
   * @param {(status: Status, hasNewFile: boolean) => void} onChange Called when a file has changed
   */
  constructor(status, onChange) {
    this.status = status;
    this.onChange = onChange;
    this.timer = 0;
    this.configs = el('select', { 'aria-label': 'Config' }, ...status.configs.map(({ name }) => new Option(name, name)));
    this.configs.addEventListener('change', () => this.draw([]));
    this.button = button('', '', () => this.send(this.status.isRecording ? 'stop' : 'start'), 'record');
    this.about = el('span', 'symbol faint');
    this.messages = el('div', { class: 'messages', role: 'log' });
    const controls = el('div', 'bar scope', this.button, el('label', 'picker', 'Config', this.configs), el('b', 'symbol', status.subject), this.about);
    this.element = el('div', 'recorder', controls, this.messages);
    this.take(status);
  }

  /** @param {'start' | 'stop' | undefined} action */
  async send(action) {
    clearTimeout(this.timer);
    if (!action && isMenuOpen()) return this.take(this.status);
    try {
      return this.take(await ask('recording', { action, config: this.configs.value }));
    } catch (error) {
      return this.draw([error instanceof Error ? error.message : String(error)]);
    }
  }

  /** @param {Status} status */
  take(status) {
    const old = this.status;
    this.status = status;
    this.draw(status.messages);
    clearTimeout(this.timer);
    if (status.isRecording) this.timer = setTimeout(() => this.send(undefined), POLL_MILLISECONDS);
    if (status.revision !== old.revision) this.onChange(status, status.fileCount > old.fileCount);
  }

  /** @param {string[]} messages */
  draw(messages) {
    const { isRecording, configs } = this.status;
    const chosen = configs.find(({ name }) => name === this.configs.value);
    this.button.textContent = isRecording ? 'Stop' : 'Start';
    this.button.classList.toggle('live', isRecording);
    this.configs.disabled = isRecording;
    this.about.textContent = isRecording ? 'Recording…' : chosen?.obstacle ?? chosen?.summary ?? '';
    this.about.title = this.about.textContent;
    this.about.classList.toggle('warning', !isRecording && !!chosen?.obstacle);
    fill(this.messages, ...messages.map((text) => el('div', '', text)));
  }
}
