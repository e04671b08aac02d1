// Two loops in assembly with no call frame information: one keeps a frame pointer, and one does not.
#include "spin.h"

void with_frame_pointer(long rounds);
void without_frame_pointer(long rounds);

#ifdef __aarch64__
__asm__(
    ".text; .p2align 2\n"
    ".type with_frame_pointer, %function\n"
    "with_frame_pointer: stp x29, x30, [sp, #-16]!; mov x29, sp\n"
    "1: subs x0, x0, #1; b.ne 1b; ldp x29, x30, [sp], #16; ret\n"
    ".size with_frame_pointer, . - with_frame_pointer\n"
    ".type without_frame_pointer, %function\n"
    "without_frame_pointer: str x30, [sp, #-32]!; mov x30, x0\n"
    "1: subs x30, x30, #1; b.ne 1b; ldr x30, [sp], #32; ret\n"
    ".size without_frame_pointer, . - without_frame_pointer\n");
#else
__asm__(
    ".text\n"
    ".type with_frame_pointer, @function\n"
    "with_frame_pointer: push %rbp; mov %rsp, %rbp\n"
    "1: dec %rdi; jnz 1b; pop %rbp; ret\n"
    ".size with_frame_pointer, . - with_frame_pointer\n"
    ".type without_frame_pointer, @function\n"
    "without_frame_pointer: push %rax; push %rax\n"
    "1: dec %rdi; jnz 1b; pop %rax; pop %rax; ret\n"
    ".size without_frame_pointer, . - without_frame_pointer\n");
#endif

NOINLINE void caller(void) {
  for (double end = thread_milliseconds() + 400; thread_milliseconds() < end;) {
    with_frame_pointer(1000000);
    without_frame_pointer(1000000);
  }
}

int main(void) {
  caller();
  KEEP_FRAME();
  return 0;
}
