// Calls a function through a page of the stubs that Python uses under -X perf. With -DFRAMED, they are its later ones.
#include <string.h>
#include <sys/mman.h>

#include "spin.h"

NOINLINE void evaluate(void) { SPIN(300); }

int main(void) {
#if defined(__aarch64__)
  // stp x29, x30, [sp, #-16]!; mov x29, sp; blr x3; ldp x29, x30, [sp], #16; ret
  static const unsigned stub[] = {0xA9BF7BFD, 0x910003FD, 0xD63F0060, 0xA8C17BFD, 0xD65F03C0};
#elif defined(FRAMED)
  // push %rbp; mov %rsp, %rbp; call *%rcx; pop %rbp; ret
  static const unsigned char stub[] = {0x55, 0x48, 0x89, 0xE5, 0xFF, 0xD1, 0x5D, 0xC3};
#else
  // sub $8, %rsp; call *%rcx; add $8, %rsp; ret
  static const unsigned char stub[] = {0x48, 0x83, 0xEC, 0x08, 0xFF, 0xD1, 0x48, 0x83, 0xC4, 0x08, 0xC3};
#endif
  char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (int index = 0; index < 100; index++) memcpy(page + index * sizeof stub, stub, sizeof stub);
  __builtin___clear_cache(page, page + 4096);
  mprotect(page, 4096, PROT_READ | PROT_EXEC);
  ((void (*)(int, int, int, void (*)(void)))(page + 7 * sizeof stub))(0, 0, 0, evaluate);
  KEEP_FRAME();
  return 0;
}
