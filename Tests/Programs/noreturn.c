// The last instruction of `ends_in_call` is a call, so its return address is the first byte of `next_in_file`.
#include <unistd.h>
#include <stdlib.h>

#include "spin.h"

NOINLINE __attribute__((noreturn)) void never_returns(void) {
  SPIN(200 * SLOWNESS);
  _exit(0);
}

NOINLINE void ends_in_call(void) { never_returns(); }
NOINLINE void next_in_file(void) { KEEP_FRAME(); }

int main(int count, char **arguments) {
  (void)arguments;
  if (count > 1) next_in_file();
  ends_in_call();
}
