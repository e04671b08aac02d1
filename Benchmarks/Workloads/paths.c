// Works for ever at the end of one of 210,000 different paths of calls.
#include <stdlib.h>

typedef void step(unsigned long path, int depth);
static step *const steps[16];

#define STEP(name) \
  __attribute__((noipa)) static void name(unsigned long path, int depth) { \
    if (depth > 0) steps[path % 16](path / 16, depth - 1); \
    else for (int round = 0; round < 3000; round++) __asm__ volatile(""); \
    __asm__ volatile(""); \
  }
#define FOUR(name) STEP(name##0) STEP(name##1) STEP(name##2) STEP(name##3)
FOUR(a) FOUR(b) FOUR(c) FOUR(d)

static step *const steps[16] = {a0, a1, a2, a3, b0, b1, b2, b3, c0, c1, c2, c3, d0, d1, d2, d3};

int main(void) {
  for (;;) a0((unsigned long)(rand() % 210000 + 1) * 0x9E3779B97F4A7C15, 16);
}
