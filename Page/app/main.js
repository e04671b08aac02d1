// Lays the page out, and keeps it in step with the address.
import { qualityOf, searchBox, tabBar, themeButton, titleOf } from '../widgets/chrome.js';
import { Notice, button, coalesced, el, fill } from '../widgets/dom.js';
import { amount, percent } from '../widgets/units.js';
import { ask, busy } from './api.js';
import { Chart } from './chart.js';
import { installKeys } from './keys.js';
import { showMenu } from './menu.js';
import { RecorderBar } from './recorder.js';
import { panel } from './stack.js';
import { change, events, isStep, queryKey, readAddress, state } from './state.js';
import { stepList } from './steps.js';
import { currentTab, tabs } from './tabs.js';
import { picker, pickers, scopeChips } from './toolbar.js';

const [top, quality, scope, steps, tabPlace] = [el('header'), el('div'), el('div', 'bar scope'), el('div', 'bar scope steps'), el('div', 'tab-place')];
const [views, toast, failure, chart] = [el('div', 'pane views'), el('div', { class: 'toast', role: 'status', hidden: 'hidden' }), new Notice(), new Chart()];
const search = searchBox((text) => change({ search: text, heavy: '', tree: '' }, state.flags, 'replace'));
const buttons = [button('Copy as command', 'Key y', copyCommand), themeButton()];
let shown = { file: '', query: '', tab: '', series: '', whole: 0, dropped: /** @type {number[]} */ ([]) };
/** @type {RecorderBar | null | undefined} Null where there is nothing to record, and undefined until that is known */
let recorder;
/** Whether the flags are those of another file, which may be of another config. */
let hasOtherFilesFlags = false;
let toastTimer = 0;

/** Lanes and rows are known by numbers that hold in one file only. */
const PLACES_IN_FILE = { heavy: '', tree: '', flame: '', lane: '', zoom: '', mark: '' };
const fileKey = () => JSON.stringify([state.own.side, state.revision]);

function focusViews() {
  /** @type {HTMLElement | null} */ (views.querySelector('.scroller'))?.focus();
}

async function copyCommand() {
  try {
    const { command } = await ask('command', { view: currentTab().view(), symbol: state.own.code, library: state.own.in, sort: state.own.order, search: state.own.search, statement: state.own.sql });
    const isCopied = await navigator.clipboard?.writeText(command).then(() => true, () => false);
    fill(toast, isCopied ? 'Copied ' : 'Copy this: ', el('code', '', command));
  } catch (error) {
    fill(toast, String(error));
  }
  toast.hidden = false;
  focusViews();
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (toast.hidden = !toast.matches(':hover')), 5000);
}

async function loadSession() {
  const [isFirst, old, file] = [!top.isConnected, state.session, fileKey()];
  Object.assign(state, { session: await ask('session') });
  shown.file = file;
  const kind = (/** @type {import('./state.js').Session} */ { flags, series }) => JSON.stringify([flags, series]);
  if (hasOtherFilesFlags && kind(old) !== kind(state.session)) change({}, state.session.flags, 'quiet');
  hasOtherFilesFlags = false;
  if (!isFirst) return;
  if (!location.hash) change({ tab: currentTab().key }, state.session.flags, 'quiet');
  const showTab = (/** @type {number} */ index) => tabs()[index] && change({ tab: tabs()[index].key });
  const turn = (/** @type {number} */ step) => showTab((tabs().indexOf(currentTab()) + step + tabs().length) % tabs().length);
  buttons.push(installKeys({ search: () => search.focus(), copy: copyCommand, tab: showTab, turn }));
  const mine = button('Mine ▾', 'Key m', ({ clientX, clientY }) => showMenu(clientX - 200, clientY + 16));
  fill(document.body, top, recorder?.element ?? null, quality, scope, chart.element, el('div', 'bar', tabPlace, mine, search), steps, el('main', '', views, panel.element, failure.element), toast);
}

/**
 * @param {import('./recorder.js').Status} status
 * @param {boolean} hasNewFile
 */
function showRecording({ revision, fileCount }, hasNewFile) {
  state.revision = revision;
  if (!hasNewFile) return update();
  hasOtherFilesFlags = true;
  const sides = { side: fileCount > 1 ? String(fileCount - 1) : '', base: fileCount > 2 ? String(fileCount - 2) : '' };
  return change({ ...PLACES_IN_FILE, ...sides }, state.flags.filter(([name]) => !['from', 'to', 'process', 'thread'].includes(name)));
}

async function loadRecorder() {
  /** @type {import('./recorder.js').Status | null} */
  const status = await ask('recording');
  Object.assign(state, { canRecord: !!status, revision: status?.revision ?? 0 });
  recorder = status && new RecorderBar(status, showRecording);
  if (!recorder || recorder.status.fileCount > 0) return;
  const invitation = el('div', 'notice', 'Choose a config, and press Start. The profile shows here as it grows.\nEach recording is kept as a session in the folder where Shark runs.');
  fill(document.body, el('header', '', el('span', 'brand', 'Shark')), recorder.element, el('main', '', invitation));
}

async function loadHeader() {
  const query = queryKey();
  const { header, series, dropped, whole, isCPUTime } = await ask('header');
  [state.header, shown] = [header, { ...shown, query, series, dropped, whole }];
  chart.series = isCPUTime ? 'busy' : series;
  panel.clear();
  document.title = `${header.title} · Shark`;
  fill(quality, qualityOf(header));
}

function normalizeSwitch() {
  const box = el('input', { type: 'checkbox' });
  box.checked = !!state.own.normalize;
  box.addEventListener('change', () => change({ tab: 'diff', normalize: box.checked ? 'true' : '' }));
  return el('label', { class: 'picker', title: 'Compare shares, for recordings of different lengths' }, box, 'Normalize');
}

function drawControls() {
  const files = state.session.files.map((title, index) => ({ value: index ? String(index) : '', title }));
  const setSide = (/** @type {string} */ side) => {
    hasOtherFilesFlags = true;
    change({ ...PLACES_IN_FILE, side });
  };
  const baseline = files.length > 1 && currentTab().key === 'diff' && picker('Baseline', files, state.own.base ?? '', (base) => change({ base }));
  const focused = document.activeElement?.closest('header, .bar') && (document.activeElement.getAttribute('aria-label') ?? document.activeElement.getAttribute('title'));
  fill(top, el('span', 'brand', 'Shark'), titleOf(state.header), baseline, files.length > 1 && picker('File', files, state.own.side ?? '', setSide), ...buttons);
  const { total, unit } = state.header;
  const left = total !== shown.whole && el('span', 'faint', `${amount(total, unit)} left, ${percent(total, shown.whole)} of the session`);
  fill(scope, ...pickers(shown.series), baseline && normalizeSwitch(), ...scopeChips(isStep), left);
  fill(steps, ...stepList(shown.dropped));
  fill(tabPlace, tabBar(tabs(), currentTab().key, (tab) => change({ tab })));
  if (focused) /** @type {HTMLElement | null} */ (document.querySelector(`select[aria-label="${CSS.escape(focused)}"]`))?.focus();
  if (document.activeElement !== search) search.value = state.own.search ?? '';
}

function drawViews() {
  const tab = currentTab();
  if (tab.key === 'code' && !state.own.code && state.selected?.symbol) change({ code: state.selected.symbol, in: state.selected.library ?? '' }, state.flags, 'quiet');
  if (tab.key !== shown.tab) {
    fill(views, ...tab.parts().map((part) => part.element));
    views.classList.toggle('stacked', !!tab.isStacked);
    panel.element.hidden = !tab.hasStack;
  }
  const isFree = document.activeElement === document.body || (tab.key !== shown.tab && document.activeElement !== search);
  if (isFree) focusViews();
  shown.tab = tab.key;
  chart.element.hidden = state.session.duration === null || ['timeline', 'heap', 'diff', 'info'].includes(tab.key);
  chart.element.classList.toggle('beside-stack', tab.key === 'chart');
  tab.parts().forEach((part, index) => part.refresh(index === 0 || !!tab.isStacked));
  if (!chart.element.hidden) chart.refresh();
}

const update = coalesced(() =>
  busy(async () => {
    await failure.during(async () => {
      if (recorder === undefined) await loadRecorder();
      if (recorder?.status.fileCount === 0) return;
      if (shown.file !== fileKey()) await loadSession();
      if (shown.query !== queryKey()) await loadHeader();
      drawControls();
      drawViews();
    });
    if (failure.element.hidden) return;
    // The step or the scope that failed can still be taken away.
    shown.dropped = [];
    if (top.isConnected) drawControls();
    else fill(document.body, recorder?.element ?? null, el('main', '', failure.element));
  }),
);

events.addEventListener('change', update);
events.addEventListener('select', () => chart.element.hidden || chart.refresh());
events.addEventListener('stack', () => (panel.element.hidden = false));
toast.addEventListener('mouseleave', () => (toast.hidden = true));
window.addEventListener('popstate', () => {
  readAddress();
  update();
});
readAddress();
update();
