// wander ROUNDS DEPTH WORK: in each round, allocates and works at the end of another path of calls.
#include <stdlib.h>

static void left(int depth), middle(int depth), right(int depth);
static long work;
static void *volatile block;

// None calls itself, since callgrind would leave that out.
#define STEP(name, one, other) \
  __attribute__((noipa)) static void name(int depth) { \
    if (depth > 0) { \
      (rand() % 2 ? one : other)(depth - 1); \
    } else { \
      free(block = malloc(16)); \
      for (long turn = 0; turn < work; turn++) __asm__ volatile(""); \
    } \
    __asm__ volatile(""); \
  }
STEP(left, middle, right)
STEP(middle, left, right)
STEP(right, left, middle)

int main(int count, char **arguments) {
  if (count != 4) return 2;
  work = atol(arguments[3]);
  for (long round = atol(arguments[1]); round > 0; round--) left(atoi(arguments[2]));
  return 0;
}
