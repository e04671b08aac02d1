// Spends its time reading the clock, which the vDSO does without entering the kernel.
#include <stdlib.h>

#include "spin.h"

int main(void) {
  struct timespec now;
  for (double end = thread_milliseconds() + 300 * SLOWNESS; thread_milliseconds() < end;) {
    for (int round = 0; round < 10000; round++) clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  }
  return 0;
}
