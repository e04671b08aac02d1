// Compiles and runs a new `work` until there is a file `stop`, and prints how many.
const { existsSync } = require('fs');

let rounds = 0;
const timer = setInterval(() => {
  const work = new Function(`return function work() {
    let total = ${rounds};
    for (let number = 0; number < 300000; number++) total ^= number;
    return total;
  }`)();
  work();
  rounds++;
  if (!existsSync('stop')) return;
  clearInterval(timer);
  console.log(rounds);
}, 25);
