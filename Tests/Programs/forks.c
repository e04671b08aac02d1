// forks COUNT MICROSECONDS: starts that many copies of itself in turn, each of which works that long.
// The parent works for 300 µs before each.
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

// SPIN checks the clock too seldom for so short a time.
#define SPIN_BRIEFLY(milliseconds) \
  for (double end = thread_milliseconds() + (milliseconds); thread_milliseconds() < end;) WORK(20000)

NOINLINE void child_work(double milliseconds) { SPIN_BRIEFLY(milliseconds); }
NOINLINE void parent_work(void) { SPIN_BRIEFLY(0.3); }

int main(int count, char **arguments) {
  if (count == 2) child_work(atof(arguments[1]) / 1000);
  for (int left = count > 2 ? atoi(arguments[1]) : 0; left > 0; left--) {
    parent_work();
    if (fork() == 0) {
      execl(arguments[0], arguments[0], arguments[2], (char *)NULL);
      _exit(127);
    }
    wait(NULL);
  }
  return 0;
}
