// A shared library. NAME is its working function, so that two builds can be told apart.
#include "spin.h"

#ifndef NAME
#define NAME first_work
#endif

int tiny(int value) { return value + 1; }

NOINLINE void NAME(int milliseconds) { SPIN(milliseconds); }

void enter(int milliseconds) {
  NAME(milliseconds);
  KEEP_FRAME();
}
