// Works under a 128 KB local array, which only one call leads to.
#include "spin.h"

NOINLINE void leaf(void) { SPIN(400); }

NOINLINE void large(void) {
  char array[128 << 10];
  leaf();
  __asm__ volatile("" : : "r"(array) : "memory");
}

int main(void) {
  large();
  KEEP_FRAME();
  return 0;
}
