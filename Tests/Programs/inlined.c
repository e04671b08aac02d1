// Works for 300 ms in a function that is inlined twice over. Tests know its line numbers.
#include "spin.h"

ALWAYS_INLINE void inner(void) { SPIN(300); }

ALWAYS_INLINE void middle(void) {
  inner();
}

NOINLINE void outer(void) { middle(); }

int main(void) {
  outer();
  KEEP_FRAME();
  return 0;
}
