// Hand-written assembly, a third of the time in each. `typed` and `untyped` have no size and no rules. `aligned` keeps
// its frame address in a scratch register across a call, as OpenSSL's AES-GCM does.
#include "spin.h"

void typed(long rounds), untyped(long rounds), aligned(long rounds);

#ifdef __aarch64__
__asm__(
    ".text; .p2align 2; .globl typed, untyped; .type typed, %function\n"
    "typed: nop\n"
    "typed.loop: subs x0, x0, #1; b.ne typed.loop; ret\n"
    "untyped: subs x0, x0, #1; b.ne untyped; ret\n"
    ".type rounds, %function\n"
    "rounds: .cfi_startproc; 1: subs x0, x0, #1; b.ne 1b; ret; .cfi_endproc; .size rounds, . - rounds\n"
    ".type aligned, %function\n"
    "aligned: .cfi_startproc; mov x9, sp; .cfi_def_cfa_register x9; mov x10, x30; .cfi_register x30, x10\n"
    "  and sp, x9, #-128; bl rounds; mov sp, x9; .cfi_def_cfa_register sp\n"
    "  ret x10; .cfi_endproc; .size aligned, . - aligned");
#else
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
#endif

int main(void) {
  void (*volatile functions[])(long) = {typed, untyped, aligned};
  for (int index = 0; index < 3; index++) {
    for (double end = thread_milliseconds() + 150; thread_milliseconds() < end;) functions[index](1000000);
  }
  return 0;
}
