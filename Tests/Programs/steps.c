// Five equal steps. Built with -DEXTRA=25, the third grows by 25%, which is 5% of the run. With -DTIMED, each takes
// exactly 40 ms of CPU time; otherwise each does a fixed amount of work, and its time varies as a real program's does.
#include "spin.h"

#ifndef EXTRA
#define EXTRA 0
#endif

#ifdef TIMED
#define STEP(percent) SPIN(0.4 * (percent))
#else
#define STEP(percent) WORK(300000ul * (percent))
#endif

// The comments in assembly keep the compiler from folding equal functions into one.
#define DEFINE(name, percent) \
  NOINLINE void name(void) { \
    __asm__ volatile("# " #name); \
    STEP(percent); \
  }

DEFINE(step1, 100)
DEFINE(step2, 100)
DEFINE(step3, 100 + EXTRA)
DEFINE(step4, 100)
DEFINE(step5, 100)

int main(void) {
  step1();
  step2();
  step3();
  step4();
  step5();
  return 0;
}
