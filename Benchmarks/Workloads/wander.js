// wander.js ROUNDS: in each round, works at the end of another path of calls.
/** @param {number} depth @returns {number} */
function step(depth) {
  if (depth > 0) return 1 + (Math.random() < 0.5 ? left : right)(depth - 1);
  for (const end = performance.now() + 0.3; performance.now() < end; );
  return 0;
}

/** @param {number} depth @returns {number} */
function left(depth) {
  return 1 + step(depth);
}

/** @param {number} depth @returns {number} */
function right(depth) {
  return 2 + step(depth);
}

for (let round = Number(process.argv[2]); round > 0; round--) left(40);
