// two_callers SHAPE MILLISECONDS: `caller_a` and `caller_b` take turns of that length, at the same stack address.
// Each does its work in a function of its own, so a stack shows whether it was given the right caller.
//   array      through a function with a 128 KB local array
//   deep       through a recursion of 100 KB, working at its bottom
//   lopsided   the same, but `caller_a` also works on the way down, so only its stacks are ever seen whole
//   shallow    a lopsided recursion of 30 KB, which a sample's copy holds whole
//   once       through the array; `caller_b` has only one turn, at the very end
//   brief      only `caller_a` goes through the array, briefly; `caller_b` then sleeps above its stale frames
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "spin.h"

static const char *shape;
static double turn;

NOINLINE void work_a(void) { SPIN(turn); }
NOINLINE void work_b(void) { SPIN(turn * 1.01); }

static void (*volatile work)(void);

NOINLINE void through_array(void) {
  char array[128 << 10];
  work();
  __asm__ volatile("" : : "r"(array) : "memory");
}

NOINLINE void descend(int depth, unsigned long rounds) {
  char frame[200];
  WORK(rounds);
  if (depth > 0) descend(depth - 1, rounds); else work();
  __asm__ volatile("" : : "r"(frame) : "memory");
}

ALWAYS_INLINE int is(const char *name) { return strcmp(shape, name) == 0; }

ALWAYS_INLINE void go_down(unsigned long rounds) {
  if (is("deep") || is("lopsided") || is("shallow")) descend(is("shallow") ? 130 : 450, rounds); else through_array();
  KEEP_FRAME();
}

NOINLINE void caller_a(void) {
  work = work_a;
  go_down(is("deep") ? 0 : 5000);
}

NOINLINE void nap(void) {
  usleep(20000);
  KEEP_FRAME();
}

NOINLINE void caller_b(void) {
  work = work_b;
  if (is("brief")) nap(); else go_down(0);
  KEEP_FRAME();
}

int main(int count, char **arguments) {
  if (count < 3) return 2;
  shape = arguments[1];
  turn = atof(arguments[2]);
  for (double end = thread_milliseconds() + (is("brief") ? 100 : 800) * SLOWNESS; thread_milliseconds() < end;) {
    caller_a();
    if (!is("once")) caller_b();
  }
  if (is("once")) caller_b();
  return 0;
}
