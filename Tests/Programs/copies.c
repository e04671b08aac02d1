// Makes gcc split `split` into a hot and a cold part, and copy `copied` for its constant argument.
#include "spin.h"

NOINLINE __attribute__((cold)) void unlikely(void) { KEEP_FRAME(); }

NOINLINE void split(int count) {
  if (count > 0) {
    unlikely();
    SPIN(100);
  }
  SPIN(100);
}

NOINLINE static void copied(int milliseconds) { SPIN(milliseconds); }

int main(int count, char **arguments) {
  (void)arguments;
  split(count);
  copied(100);
  return 0;
}
