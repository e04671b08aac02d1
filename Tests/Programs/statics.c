// Compiled twice, under two file names, with and without -DSECOND. Each half has a `helper` of its own.
#include "spin.h"

#ifdef SECOND
NOINLINE static void helper(void) { SPIN(200); }

void second(void) { helper(); }
#else
NOINLINE static void helper(void) { SPIN(100); }

void second(void);

int main(void) {
  helper();
  second();
  return 0;
}
#endif
