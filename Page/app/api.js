// Asks the server, which does all the analysis.
import { activeFlags, state } from './state.js';

let underWay = 0;

/**
 * The page counts as busy until the job, and whatever follows from it at once, is done.
 * @template Result
 * @param {() => Promise<Result>} job
 */
export async function busy(job) {
  underWay++;
  document.body.setAttribute('aria-busy', 'true');
  try {
    return await job();
  } finally {
    setTimeout(() => document.body.setAttribute('aria-busy', String(--underWay > 0)));
  }
}

/**
 * @param {string} endpoint
 * @param {object} question
 * @returns {Promise<any>}
 */
export function ask(endpoint, question = {}) {
  const body = JSON.stringify({ side: Number(state.own.side) || 0, baseline: Number(state.own.base) || 0, flags: activeFlags(), ...question });
  return busy(async () => {
    const response = await fetch(`api/${endpoint}`, { method: 'POST', body }).catch(() => undefined);
    if (!response?.ok) throw new Error('The server does not answer.\nStart “shark view” again, and open the address that it prints.');
    const answer = await response.json();
    if (response.headers.get('Content-Type') === 'application/json') return answer;
    throw new Error([answer.message, ...answer.advice].join('\n'));
  });
}
