// Assembly as codecs and BLAS libraries ship it: with no call frame information, or with directives that say nothing.
#include "spin.h"

void realigned(long rounds);
void misdescribed(long rounds);
void descending(long rounds);

#ifdef __aarch64__
__asm__(
    ".text; .p2align 2; .arch armv8.1-a\n"
    ".type realigned, %function\n"
    "realigned: stp x19, x30, [sp, #-16]!; mov x19, sp; sub x9, x19, #128; and sp, x9, #-64\n"
    "bl counted; mov sp, x19; ldp x19, x30, [sp], #16; ret\n"
    // It uses the frame pointer for data. Its only return is behind an instruction that capstone 4 does not know.
    ".type counted, %function\n"
    "counted: str x29, [sp, #-16]!; mov x29, x0\n"
    "1: subs x29, x29, #1; b.ne 1b; sqrdmlah v0.4s, v0.4s, v0.4s; ldr x29, [sp], #16; ret\n"
    ".type misdescribed, %function\n"
    "misdescribed: .cfi_startproc; stp x19, x30, [sp, #-48]!; mov x30, #0; mov x19, sp; sub x9, x19, #4096\n"
    "and sp, x9, #-4096; str xzr, [sp]\n"
    "1: subs x0, x0, #1; b.ne 1b; mov sp, x19; ldp x19, x30, [sp], #48; ret; .cfi_endproc\n"
    // Where its caller's frame is depends on the round.
    ".type descending, %function\n"
    "descending: mov x9, #8\n"
    "1: sub sp, sp, #16; lsr x10, x0, #3\n"
    "2: subs x10, x10, #1; b.ne 2b; subs x9, x9, #1; b.ne 1b; add sp, sp, #128; ret\n");
#else
__asm__(
    ".text\n"
    ".type realigned, @function\n"
    "realigned: push %rbx; mov %rsp, %rax; and $-64, %rsp; sub $128, %rsp; mov %rax, 64(%rsp)\n"
    "call counted; mov 64(%rsp), %rsp; pop %rbx; ret\n"
    // It uses the frame pointer for data. Its only return is behind an instruction that capstone 4 does not know.
    ".type counted, @function\n"
    "counted: push %rbp; mov %rdi, %rbp\n"
    "1: dec %rbp; jnz 1b; vbroadcasti128 0x10(%rsp, %rbp), %ymm0; pop %rbp; ret\n"
    ".type misdescribed, @function\n"
    "misdescribed: .cfi_startproc; sub $40, %rsp; mov %rbx, 8(%rsp); movq $0, (%rsp); mov %rsp, %rbx; sub $4096, %rsp\n"
    "and $-4096, %rsp; movq $0, (%rsp)\n"
    "1: dec %rdi; jnz 1b; mov %rbx, %rsp; mov 8(%rbx), %rbx; add $40, %rsp; ret; .cfi_endproc\n"
    // Where its return address is depends on the round, so it has no caller that is certain.
    ".type descending, @function\n"
    "descending: mov $8, %ecx\n"
    "1: sub $8, %rsp; mov %rdi, %rax; shr $3, %rax\n"
    "2: dec %rax; jnz 2b; dec %ecx; jnz 1b; add $64, %rsp; ret\n");
#endif

// Each gets a third of the time by the clock, since the speed of such short loops varies with the CPU's other work.
NOINLINE void caller(void) {
  for (double end = thread_milliseconds() + 200; thread_milliseconds() < end;) realigned(1000000);
  for (double end = thread_milliseconds() + 200; thread_milliseconds() < end;) misdescribed(1000000);
  for (double end = thread_milliseconds() + 200; thread_milliseconds() < end;) descending(1000000);
}

int main(void) {
  caller();
  KEEP_FRAME();
  return 0;
}
