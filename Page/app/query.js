// The query tab: a statement of SQL, and its rows. With no statement, it lists the tables.
import { button, el } from '../widgets/dom.js';
import { change, state } from './state.js';
import { Table } from './table.js';

const EXAMPLE = 'SELECT name, count(*), sum(weight) FROM events GROUP BY name ORDER BY 3 DESC';

/** @returns {import('./trees.js').Part} */
export function queryPart() {
  const table = new Table(() => 'query', () => state.own.sql ?? '');
  const editor = el('textarea', { 'aria-label': 'SQL', placeholder: EXAMPLE, rows: '4', spellcheck: 'false' });
  const run = () => change({ sql: editor.value.trim() });
  editor.addEventListener('keydown', (event) => {
    if (event.key !== 'Enter' || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    run();
  });
  const hint = el('span', 'faint', 'Ctrl Enter runs it. The scope and the steps apply first.');
  const controls = el('div', 'controls', button('Run', 'Ctrl Enter', run), button('Tables', 'List the tables and functions', () => change({ sql: '' })), hint);
  table.element.classList.add('query');
  table.element.prepend(editor, controls);
  let shown = '';
  return {
    element: table.element,
    refresh() {
      // Listing the tables leaves the statement in the editor.
      if (state.own.sql && state.own.sql !== shown) editor.value = state.own.sql;
      shown = state.own.sql ?? '';
      table.refresh();
    },
  };
}
