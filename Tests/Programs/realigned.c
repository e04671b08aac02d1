// An over-aligned local beside a variable-length array makes the compiler describe the frame with expressions.
#include "spin.h"

NOINLINE void leaf(char *aligned, char *array) {
  __asm__ volatile("" : : "r"(aligned), "r"(array) : "memory");
  SPIN(100);
}

NOINLINE void realigned(int size) {
  char aligned[256] __attribute__((aligned(256)));
  char array[size];
  leaf(aligned, array);
  SPIN(100);
}

int main(int count, char **arguments) {
  (void)arguments;
  realigned(count * 100);
  KEEP_FRAME();
  return 0;
}
