// paced COUNT RATE: calls a small function that often, at that many calls a second or with 0 as fast as it can. It prints the
// nanoseconds that a call took on average.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static volatile long total;

__attribute__((noinline)) void add(long number) { total += number; }

__attribute__((noinline)) long handle(long number) {
  add(number);
  return number + total;
}

int main(int count, char **arguments) {
  if (count != 3) return 2;
  long calls = atol(arguments[1]);
  double rate = atof(arguments[2]);
  double start = now();
  for (long number = 0; number < calls; number++) {
    while (rate > 0 && now() - start < (double)number * 1e9 / rate) continue;
    total = handle(number);
  }
  printf("%.0f\n", (now() - start) / (double)calls);
  return 0;
}
