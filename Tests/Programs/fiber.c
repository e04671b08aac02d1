// Works on a fiber of makecontext; or with -DBOOST, of Boost.Context, whose two functions have C linkage.
#include <stdlib.h>
#include <ucontext.h>

#include "spin.h"

enum { stack_size = 1 << 18, turns = 100 };

NOINLINE void leaf(void) { SPIN(3); }

#ifdef BOOST
struct transfer {
  void *context, *data;
};
struct transfer jump_fcontext(void *to, void *data);
void *make_fcontext(void *top, size_t size, void (*entry)(struct transfer));

NOINLINE void body(struct transfer from) {
  for (;; from = jump_fcontext(from.context, NULL)) leaf();
}

int main(void) {
  void *fiber = make_fcontext((char *)malloc(stack_size) + stack_size, stack_size, body);
  for (int turn = 0; turn < turns; turn++) fiber = jump_fcontext(fiber, NULL).context;
  return 0;
}
#else
static ucontext_t scheduler, fiber;

NOINLINE void body(void) {
  for (;; swapcontext(&fiber, &scheduler)) leaf();
}

int main(void) {
  getcontext(&fiber);
  fiber.uc_stack = (stack_t){.ss_sp = malloc(stack_size), .ss_size = stack_size};
  makecontext(&fiber, body, 0);
  for (int turn = 0; turn < turns; turn++) swapcontext(&scheduler, &fiber);
  return 0;
}
#endif
