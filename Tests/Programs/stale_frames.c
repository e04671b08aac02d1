// stale_frames library|own: a recursion of over 200 KB, and after each one a wait that leaves its frames intact.
// During the wait, the stack reads as if the waiting call had led to the recursion.
#include <poll.h>
#include <string.h>

#include "spin.h"

NOINLINE void descend(int depth) {
  char frame[200];
  WORK(100000);
  if (depth > 1) descend(depth - 1);
  __asm__ volatile("" : : "r"(frame) : "memory");
}

NOINLINE void own_wait(void) { WORK(40000000); }

int main(int count, char **arguments) {
  int is_own = count > 1 && strcmp(arguments[1], "own") == 0;
  // The loader would overwrite the frames when it binds the first call.
  poll(NULL, 0, 0);
  for (double end = thread_milliseconds() + 600; thread_milliseconds() < end;) {
    descend(1000);
    if (is_own) own_wait(); else poll(NULL, 0, 50);
  }
  return 0;
}
