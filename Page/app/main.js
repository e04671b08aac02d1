// Lays the page out, and keeps it in step with the address.
import { qualityOf, searchBox, tabBar, themeButton, titleOf } from '../widgets/chrome.js';
import { Notice, button, coalesced, el, fill } from '../widgets/dom.js';
import { amount, percent } from '../widgets/units.js';
import { ask, busy } from './api.js';
import { Chart } from './chart.js';
import { installKeys } from './keys.js';
import { showMenu } from './menu.js';
import { panel } from './stack.js';
import { change, events, isStep, queryKey, readAddress, state } from './state.js';
import { stepList } from './steps.js';
import { currentTab, tabs } from './tabs.js';
import { picker, pickers, scopeChips } from './toolbar.js';

const [top, quality, scope, steps, tabPlace] = [el('header'), el('div'), el('div', 'bar scope'), el('div', 'bar scope steps'), el('div', 'tab-place')];
const [views, toast, failure, chart] = [el('div', 'pane views'), el('div', { class: 'toast', role: 'status', hidden: 'hidden' }), new Notice(), new Chart()];
const search = searchBox((text) => change({ search: text, heavy: '', tree: '' }, state.flags, 'replace'));
const buttons = [button('Copy as command', 'Key y', copyCommand), themeButton()];
let shown = { side: /** @type {string | undefined | null} */ (null), query: '', tab: '', series: '', whole: 0, dropped: /** @type {number[]} */ ([]) };
let toastTimer = 0;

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
  const isFirst = shown.side === null;
  shown.side = state.own.side;
  Object.assign(state, { session: await ask('session') });
  if (!isFirst) return;
  if (!location.hash) change({ tab: currentTab().key }, state.session.flags, 'quiet');
  const showTab = (/** @type {number} */ index) => tabs()[index] && change({ tab: tabs()[index].key });
  const turn = (/** @type {number} */ step) => showTab((tabs().indexOf(currentTab()) + step + tabs().length) % tabs().length);
  buttons.push(installKeys({ search: () => search.focus(), copy: copyCommand, tab: showTab, turn }));
  const mine = button('Mine ▾', 'Key m', ({ clientX, clientY }) => showMenu(clientX - 200, clientY + 16));
  fill(document.body, top, quality, scope, chart.element, el('div', 'bar', tabPlace, mine, search), steps, el('main', '', views, panel.element, failure.element), toast);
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

function drawControls() {
  const files = state.session.files.map((title, index) => ({ value: index ? String(index) : '', title }));
  // Lanes and rows are known by numbers that hold in one file only.
  const setSide = (/** @type {string} */ side) =>
    change({ side, heavy: '', tree: '', flame: '', lane: '', zoom: '' }, state.flags);
  const focused = document.activeElement?.closest('header, .bar') && (document.activeElement.getAttribute('aria-label') ?? document.activeElement.getAttribute('title'));
  fill(top, el('span', 'brand', 'Shark'), titleOf(state.header), files.length > 1 && picker('File', files, state.own.side ?? '', setSide), ...buttons);
  const { total, unit } = state.header;
  const left = total !== shown.whole && el('span', 'faint', `${amount(total, unit)} left, ${percent(total, shown.whole)} of the session`);
  fill(scope, ...pickers(shown.series), ...scopeChips(isStep), left);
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
  tab.parts().forEach((part, index) => part.refresh(index === 0 || !!tab.isStacked));
  if (!chart.element.hidden) chart.refresh();
}

const update = coalesced(() =>
  busy(async () => {
    await failure.during(async () => {
      if (shown.side !== state.own.side) await loadSession();
      if (shown.query !== queryKey()) await loadHeader();
      drawControls();
      drawViews();
    });
    if (failure.element.hidden) return;
    // The step or the scope that failed can still be taken away.
    shown.dropped = [];
    if (top.isConnected) drawControls();
    else fill(document.body, failure.element);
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
