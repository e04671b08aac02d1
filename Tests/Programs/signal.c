// Works inside a signal handler. With an argument, the handler runs on an alternate stack.
#include <signal.h>
#include <stdlib.h>

#include "spin.h"

NOINLINE void handler(int number) {
  (void)number;
  SPIN(300 * SLOWNESS);
}

NOINLINE void interrupted(void) {
  raise(SIGUSR1);
  KEEP_FRAME();
}

int main(int count, char **arguments) {
  (void)arguments;
  stack_t alternate = {.ss_sp = malloc(1 << 16), .ss_size = 1 << 16};
  struct sigaction action = {.sa_handler = handler, .sa_flags = count > 1 ? SA_ONSTACK : 0};
  sigaltstack(&alternate, NULL);
  sigaction(SIGUSR1, &action, NULL);
  interrupted();
  KEEP_FRAME();
  return 0;
}
