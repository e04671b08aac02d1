// On arm64, runs a loop of 400,000,000 instructions: once, or as often as the argument says.
#include <stdlib.h>

int main(int count, char **arguments) {
  long rounds = 200000000L * (count > 1 ? atoi(arguments[1]) : 1);
#ifdef __aarch64__
  __asm__ volatile("1: subs %0, %0, 1\n\tb.ne 1b" : "+r"(rounds) : : "cc");
#endif
  return rounds != 0;
}
