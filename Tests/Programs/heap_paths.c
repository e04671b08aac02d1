// Allocates at the end of random paths of calls. A block's size spells its path, in base 4.
#include <alloca.h>
#include <stdlib.h>

#include "spin.h"

// The compiler must not learn which arguments the steps get, nor fold them into one.
#define OPAQUE __attribute__((noipa))

enum { ROUNDS = 20000, MOST_STEPS = 7, PAST_THE_DEEPEST = 5000 };

static void *volatile block;
static void one(int steps, size_t path), two(int steps, size_t path), three(int steps, size_t path);

static inline __attribute__((always_inline)) void go_on(int steps, size_t path) {
  if (steps == 0) {
    free(block = malloc(path));
    return;
  }
  size_t digit = (size_t)rand() % 3 + 1;
  (digit == 1 ? one : digit == 2 ? two : three)(steps - 1, path * 4 + digit);
  KEEP_FRAME();
}

// These two have frames of one size, so what they call has the same registers under either.
OPAQUE static void one(int steps, size_t path) { go_on(steps, path); }
OPAQUE static void two(int steps, size_t path) { go_on(steps, path); }

// Its array covers the frames of earlier rounds, and leaves them as they were.
OPAQUE static void three(int steps, size_t path) {
  block = alloca((size_t)rand() % 8 * 16 + 1);
  go_on(steps, path);
}

OPAQUE static void descend(int depth) {
  if (depth) descend(depth - 1);
  free(block = malloc(1));
}

int main(void) {
  for (int round = 0; round < ROUNDS; round++) go_on(rand() % MOST_STEPS + 1, 0);
  descend(PAST_THE_DEEPEST);
  return 0;
}
