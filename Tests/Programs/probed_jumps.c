// A call that a fiber leaves for 20 ms, five times; and one that goes on after a longjmp within it, until the program ends.
#include <setjmp.h>
#include <stdlib.h>
#include <ucontext.h>
#include <unistd.h>

#define FUNCTION __attribute__((noipa))

static volatile int sink;
static ucontext_t scheduler, fiber;
static jmp_buf escape;

FUNCTION void yields(void) {
  swapcontext(&fiber, &scheduler);
  sink = 0;
}

FUNCTION void meanwhile(void) {
  usleep(20000);
  sink = 0;
}

FUNCTION void fails(void) { longjmp(escape, 1); }

FUNCTION void never_ends(void) {
  if (!setjmp(escape)) fails();
  exit(0);
}

FUNCTION static void run_fiber(void) {
  static char stack[1 << 16];
  getcontext(&fiber);
  fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
  fiber.uc_link = &scheduler;
  makecontext(&fiber, yields, 0);
  swapcontext(&scheduler, &fiber);
  meanwhile();
  swapcontext(&scheduler, &fiber);
}

int main(void) {
  for (int round = 0; round < 5; round++) run_fiber();
  never_ends();
}
