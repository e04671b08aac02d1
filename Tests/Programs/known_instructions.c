// On arm64, runs a loop of 400,000,000 instructions.
int main(void) {
#ifdef __aarch64__
  long rounds = 200000000;
  __asm__ volatile("1: subs %0, %0, 1\n\tb.ne 1b" : "+r"(rounds) : : "cc");
#endif
  return 0;
}
