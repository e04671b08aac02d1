// All that the agent knows of x86-64: frames, registers, assembly, and libunwind's layout for this machine.
#ifndef SHARK_HEAP_X86_64_H
#define SHARK_HEAP_X86_64_H

#ifndef __x86_64__
#error "The heap agent needs a port of this file."
#endif

#include <ucontext.h>

#include "pages.h"
#include "rule.h"

#define LOCAL_ADDRESS_SPACE_SYMBOL "_ULx86_64_local_addr_space"

enum { USER_ADDRESS_BITS = 47, WORD = 8, LARGEST_UNDESCRIBED_FRAME = 1 << 16 };

// What a frame pointer points to.
struct frame {
  uintptr_t base;
  uintptr_t return_address;
};

// The registers that unwinding follows: rip, rsp and rbp.
struct position {
  uintptr_t address;
  uintptr_t stack;
  uintptr_t base;
};

static inline struct position position_of_caller(const struct frame *frame) {
  return (struct position){.address = frame->return_address, .stack = (uintptr_t)(frame + 1), .base = frame->base};
}

// The position at this very instruction, and the register in which Swift passes an async function its context.
static inline __attribute__((always_inline)) struct position own_position(uintptr_t *context) {
  struct position position;
  uintptr_t held;
  __asm__ volatile("lea 0(%%rip), %0\n"
                   "mov %%rsp, %1\n"
                   "mov %%rbp, %2\n"
                   "mov %%r14, %3"
                   : "=a"(position.address), "=c"(position.stack), "=d"(position.base), "=S"(held));
  *context = held;
  return position;
}

// Moves to the caller, unless the rule gives none or the stack is not as it says.
static inline bool step_out(struct position *position, struct rule rule) {
  // The caller's stack pointer, and where its rbp is kept.
  uintptr_t top = position->base + sizeof(struct frame);
  uintptr_t saved = position->base;
  if (rule.kind == FROM_STACK) {
    top = position->stack + WORD * (uintptr_t)rule.words;
    saved = rule.saved ? top - WORD * (uintptr_t)rule.saved : 0;
  } else if (rule.kind == REALIGNED) {
    uintptr_t place = position->base - WORD * (uintptr_t)rule.words;
    if (place % WORD || !is_readable(place)) return false;
    top = *(uintptr_t *)place;
  } else if (rule.kind == UNDESCRIBED) {
    if (position->base - position->stack > LARGEST_UNDESCRIBED_FRAME) return false;
  } else if (rule.kind != FROM_BASE) {
    return false;
  }
  if (top <= position->stack || (top | saved) % WORD) return false;
  if (!is_readable(top - WORD) || (saved && !is_readable(saved))) return false;
  if (saved) position->base = *(uintptr_t *)saved;
  position->address = *(uintptr_t *)(top - WORD);
  position->stack = top;
  return true;
}

// Whether it is where Swift's runtime goes on after it has resumed a task.
bool follows_async_call(uintptr_t return_address);
// Reduces one of libunwind's rows of call frame information.
struct rule rule_of_row(const void *row, size_t size);
void set_instruction_pointer(ucontext_t *context, uintptr_t address);
// Calls `job` with the stack pointer at `top`.
void call_on_stack(void *context, void (*job)(void *), void *top) __attribute__((visibility("hidden")));

// Exports `name`, which calls `hook` with its own arguments, at most three, and then jumps to the function that `hook`
// returns. That function so sees the program's own return address.
#define FORWARD(name, hook) \
  EXPORTED __attribute__((naked)) void forward_##name(void) __asm__(#name); \
  void forward_##name(void) { \
    __asm__("push %rdi\n" \
            "push %rsi\n" \
            "push %rdx\n" \
            ".cfi_adjust_cfa_offset 24\n" \
            "call " #hook "\n" \
            "pop %rdx\n" \
            "pop %rsi\n" \
            "pop %rdi\n" \
            ".cfi_adjust_cfa_offset -24\n" \
            "jmp *%rax"); \
  }

#endif
