// Hand-written assembly, a third of the time in each. `typed` and `untyped` have no size and no rules. `aligned` keeps
// its frame address in a scratch register across a call, as OpenSSL's AES-GCM does.
#include "spin.h"

void typed(long rounds), untyped(long rounds), aligned(long rounds);

__asm__(
    ".text; .globl typed, untyped; .type typed, @function\n"
    "typed: nop\n"
    "typed.loop: dec %rdi; jnz typed.loop; ret\n"
    "untyped: dec %rdi; jnz untyped; ret\n"
    ".type rounds, @function\n"
    "rounds: .cfi_startproc; 1: dec %rdi; jnz 1b; ret; .cfi_endproc; .size rounds, . - rounds\n"
    ".type aligned, @function\n"
    "aligned: .cfi_startproc; mov %rsp, %rax; .cfi_def_cfa_register %rax\n"
    "  and $-128, %rsp; call rounds; mov %rax, %rsp; .cfi_def_cfa_register %rsp\n"
    "  ret; .cfi_endproc; .size aligned, . - aligned");

int main(void) {
  void (*volatile functions[])(long) = {typed, untyped, aligned};
  for (int index = 0; index < 3; index++) {
    for (double end = thread_milliseconds() + 150; thread_milliseconds() < end;) functions[index](1000000);
  }
  return 0;
}
