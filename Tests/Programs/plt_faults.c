// Drops the pages of its own code, other than that of `call_cold`, before each call of a library's function. So each call faults in
// the PLT stub, where a CPU need never take a timer's interrupt.
#include <stdint.h>
#include <sys/mman.h>

#define LARGEST_PAGE 65536

int tiny(int value);
extern char __executable_start[];
extern char etext[];

__attribute__((noinline, aligned(LARGEST_PAGE))) static void call_cold(void) {
  char *own = (char *)(uintptr_t)call_cold;
  char *rest = own + LARGEST_PAGE;
  // Its own stub would bring the page back.
  int (*volatile advise)(void *, size_t, int) = madvise;
  for (int round = 0; round < 100; round++) {
    // The stubs come before the code or after it, by the linker.
    advise(__executable_start, (size_t)(own - __executable_start), MADV_DONTNEED);
    if (etext > rest) advise(rest, (size_t)(etext - rest), MADV_DONTNEED);
    tiny(round);
  }
  __asm__ volatile(".balign 65536");
}

int main(void) {
  call_cold();
  return 0;
}
