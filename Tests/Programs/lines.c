// Two lines of work, of 1 to 3, then a call and an inlined call. The tests find the lines by their comments.
#include <stdlib.h>

#include "spin.h"

NOINLINE void callee(void) { SPIN(80); }

ALWAYS_INLINE void only_inlined(void) {
  SPIN(80);  // inner
}

// No instruction starts with 0x06.
NOINLINE void work(void) {
  SPIN(40);  // light
  SPIN(120);  // heavy
  callee();  // call
  only_inlined();  // inlined
  char *volatile block = malloc(1234);  // allocation
  __asm__ volatile("jmp 1f; .byte 0x06; 1:" : : "r"(block));
}

int main(void) {
  work();
  return 0;
}
