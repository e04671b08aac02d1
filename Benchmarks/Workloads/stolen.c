// stolen KIB: watches the clock for two seconds under KIB of stack, and prints the share of the time that was taken
// from it. That is a profiler's direct cost, free of the changes in CPU speed that blur a comparison of run times.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static long now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000L + time.tv_nsec;
}

__attribute__((noinline)) static double watch(void) {
  long start = now(), previous = start, stolen = 0;
  while (previous - start < 2000000000L) {
    long current = now();
    if (current - previous > 1000) stolen += current - previous;
    previous = current;
  }
  return (double)stolen / (double)(previous - start);
}

__attribute__((noinline)) static double descend(int kibibytes) {
  char frame[1000];
  memset(frame, 1, sizeof frame);
  double result = kibibytes > 0 ? descend(kibibytes - 1) : watch();
  __asm__ volatile("" : : "r"(frame) : "memory");
  return result;
}

int main(int count, char **arguments) {
  printf("%f\n", descend(count > 1 ? atoi(arguments[1]) : 0));
  return 0;
}
