// Counts the words of a file, with regular expressions, a map, JSON and compression.
const text = require('fs').readFileSync(process.argv[2], 'utf8');
for (let round = 0; round < 6; round++) {
  const counts = new Map();
  for (const [word] of text.matchAll(/\w+/g)) counts.set(word, (counts.get(word) ?? 0) + 1);
  const ranked = JSON.stringify([...counts].sort((a, b) => b[1] - a[1]));
  require('zlib').gzipSync(JSON.stringify(JSON.parse(ranked)));
}
