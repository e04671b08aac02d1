// All that the agent knows of x86-64: frames, registers, assembly, and libunwind's layout for this machine.
#ifndef SHARK_HEAP_X86_64_H
#define SHARK_HEAP_X86_64_H

#include "pages.h"
#include "rule.h"

#define LOCAL_ADDRESS_SPACE_SYMBOL "_ULx86_64_local_addr_space"
#define OWN_FRAME __builtin_frame_address(0)
// libunwind itself walks a stack with an intricate frame, such as a signal's.
#define WALKS_SLOWLY

enum { USER_ADDRESS_BITS = 47, INSTRUCTION_ALIGNMENT = 1 };
enum { RULE_WORDS_BITS = 18, RULE_SAVED_BITS = 8, RULE_CONTEXT_BITS = 3 };
// Any other value is how many words below the caller's stack pointer the register is kept.
enum { CONTEXT_UNCHANGED, CONTEXT_UNKNOWN };

struct rule {
  uint32_t kind : 3;
  // FROM_STACK: how far above this stack pointer the caller's is. REALIGNED: how far below the frame pointer it is kept.
  uint32_t words : RULE_WORDS_BITS;
  // FROM_STACK: how far below the caller's stack pointer its frame pointer is kept, or zero where that is unchanged.
  uint32_t saved : RULE_SAVED_BITS;
  // Of the register in which Swift passes an async function its context.
  uint32_t context : RULE_CONTEXT_BITS;
};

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

static inline bool is_same_position(const struct position *one, const struct position *other) {
  return one->address == other->address && one->stack == other->stack && one->base == other->base;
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
static inline bool step_out(struct position *position, struct rule rule, struct sources *sources) {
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
  *sources = (struct sources){.link = top - WORD, .base = saved};
  return true;
}

// What the caller has in the context's register, where its callee has `held`. Zero where that is unknown.
static inline uintptr_t context_of_caller(UNUSED struct position callee, struct position caller, struct rule rule, uintptr_t held) {
  if (rule.context == CONTEXT_UNKNOWN || (rule.kind != FROM_BASE && rule.kind != FROM_STACK)) return 0;
  return rule.context == CONTEXT_UNCHANGED ? held : word_or_zero(caller.stack - WORD * (uintptr_t)rule.context);
}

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
