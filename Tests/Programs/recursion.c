// Recurses 1,000 deep, with over 200 KB of stack, and works at every depth.
#include "spin.h"

NOINLINE void descend(int depth) {
  char frame[200];
  WORK(100000);
  if (depth > 1) descend(depth - 1);
  __asm__ volatile("" : : "r"(frame) : "memory");
}

int main(void) {
  for (double end = thread_milliseconds() + 600; thread_milliseconds() < end;) descend(1000);
  return 0;
}
