// Spends its time under each shape of frame that an unwinder must know. The argument scales the work.
#include <alloca.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>
#include <ucontext.h>

#define NOINLINE __attribute__((noipa))

static volatile long sink;
static volatile int handled;
static long rounds = 3000000;

NOINLINE void leaf(long count) {
  for (long index = 0; index < count; index++) sink = index;
}

NOINLINE void calls_leaf(void) {
  leaf(rounds);
  sink = 0;
}

NOINLINE void large_frame(void) {
  volatile char room[5000];
  room[0] = 1;
  leaf(rounds);
  sink = room[0];
}

NOINLINE void dynamic_frame(long size) {
  volatile char *room = alloca((size_t)size);
  room[0] = 1;
  leaf(rounds);
  sink = room[0];
}

// Most of its time is in its prologue and its epilogue.
NOINLINE long recursive(long depth) {
  if (depth < 2) return depth;
  long sum = recursive(depth - 1) + recursive(depth - 2);
  sink = sum;
  return sum;
}

NOINLINE void through_stub(void) {
  static const char *volatile text = "a";
  for (long index = 0; index < rounds / 10; index++) sink = (long)strlen(text);
}

NOINLINE void through_vdso(void) {
  struct timespec now;
  for (long index = 0; index < rounds / 100; index++) clock_gettime(CLOCK_MONOTONIC, &now);
}

NOINLINE void handler(int number) {
  leaf(rounds);
  handled = number;
}

NOINLINE void interrupted_leaf(void) {
  while (!handled) continue;
}

NOINLINE void awaits_signal(void) {
  signal(SIGALRM, handler);
  setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 20000}, NULL);
  interrupted_leaf();
  sink = 0;
}

NOINLINE void in_fiber(void) {
  leaf(rounds);
  sink = 0;
}

NOINLINE void starts_fiber(void) {
  static char stack[1 << 16];
  static ucontext_t fiber, back;
  getcontext(&fiber);
  fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
  fiber.uc_link = &back;
  makecontext(&fiber, in_fiber, 0);
  swapcontext(&back, &fiber);
}

int main(int count, char **arguments) {
  if (count > 1) rounds *= atol(arguments[1]);
  calls_leaf();
  large_frame();
  dynamic_frame(100);
  for (long index = 0; index < rounds / 20000; index++) recursive(15);
  through_stub();
  through_vdso();
  awaits_signal();
  starts_fiber();
  return 0;
}
