// Makes one cheap system call in every 10 µs or so of computing, for a second.
#include <unistd.h>

#include "spin.h"

NOINLINE void compute(void) { WORK(10000); }
NOINLINE void ask(void) { getppid(); KEEP_FRAME(); }

int main(void) {
  while (thread_milliseconds() < 1000) {
    for (int round = 0; round < 1000; round++) {
      compute();
      ask();
    }
  }
  return 0;
}
