// Functions that end in every way, each called a known number of times. With an argument, it serves requests for ever.
#include <setjmp.h>
#include <sys/sdt.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <stdexcept>
#include <thread>

#include "spin.h"

#define FUNCTION extern "C" __attribute__((noinline, noipa))

static volatile long sink;
static jmp_buf escape;

FUNCTION void slow_path() { SPIN(20); }
FUNCTION void fast_path() { WORK(1000); }

FUNCTION long handle(long number, long factor) {
  if (number % 50 == 49) slow_path(); else fast_path();
  return number * factor;
}

FUNCTION long fibonacci(long number) {
  if (number < 2) return number;
  long sum = fibonacci(number - 1) + fibonacci(number - 2);
  KEEP_FRAME();
  sink = sum;
  return sum;
}

FUNCTION long inner(long number) {
  usleep(2000);
  return number + 1;
}

FUNCTION long hands_over(long number) { return inner(2 * number); }
FUNCTION int hands_to_library(int microseconds) { return usleep(microseconds); }
FUNCTION long hands_to_pointer(long number, long (*callee)(long)) { return callee(number); }

// Its loop starts at its first instruction.
FUNCTION void counts_down(long);
#ifdef __aarch64__
#define COUNT_DOWN "subs x0, x0, 1\nb.ne"
#else
#define COUNT_DOWN "dec %rdi\njnz"
#endif
asm(".text\n.globl counts_down\n.type counts_down, %function\ncounts_down: " COUNT_DOWN " counts_down\nret\n"
    ".size counts_down, . - counts_down\n");

FUNCTION void throws(int number) {
  usleep(1000);
  if (number % 2) throw std::runtime_error("odd");
}

FUNCTION void jumps() {
  usleep(1000);
  longjmp(escape, 1);
}

FUNCTION void in_thread() { sink = sink + 1; }
extern "C" void often_inlined() { sink = sink + 2; }
void (*volatile indirectly)() = often_inlined;

static void transact(int number) {
  DTRACE_PROBE2(shop, begin, -number, sink);
  usleep(1000);
  if (number % 5) DTRACE_PROBE(shop, commit); else DTRACE_PROBE(shop, abort);
}

static void end_abruptly() {
  for (int number = 0; number < 10; number++) {
    try {
      throws(number);
    } catch (const std::exception &) {
      usleep(20000);
    }
  }
  for (volatile int round = 0; round < 3; round = round + 1) {
    if (!setjmp(escape)) jumps();
    usleep(20000);
  }
}

static void multiply() {
  for (int count = 0; count < 10; count++) {
    std::thread(in_thread).join();
    if (fork() > 0) continue;
    for (int round = 0; round < 3; round++) {
      std::thread(in_thread).join();
      usleep(1000 * count);
    }
    _exit(0);
  }
  while (wait(nullptr) > 0) continue;
}

int main(int count, char **) {
  for (long number = 0; number < 200 || count > 1; number++) {
    handle(number, -3);
    if (count > 1) usleep(500);
  }
  printf("%ld\n", fibonacci(10));
  fflush(stdout);
  for (int round = 0; round < 10; round++) {
    hands_over(round);
    hands_to_library(2000);
    hands_to_pointer(round, inner);
    counts_down(7);
    often_inlined();
    indirectly();
    transact(round);
  }
  end_abruptly();
  multiply();
}
