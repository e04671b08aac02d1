// Nearly all of its time is on lines 4 to 6. With an argument, it never ends.
function grind(count) {
  let sum = 0;
  for (let i = 0; i < count; i++) {
    sum = ((sum * 31 + i) | 0) % 1000003;
  }
  return sum;
}

// So few calls never make this loop hot, which would inline the function into it.
while (process.argv[2] || process.cpuUsage().user < 400000) grind(10000000);
