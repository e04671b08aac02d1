// All that the agent knows of arm64: frames, registers, assembly, and libunwind's layout for this machine.
#ifndef SHARK_HEAP_ARM64_H
#define SHARK_HEAP_ARM64_H

#include "pages.h"
#include "rule.h"

#define LOCAL_ADDRESS_SPACE_SYMBOL "_ULaarch64_local_addr_space"
#define OWN_FRAME \
  (&(struct frame){.base = *(uintptr_t *)__builtin_frame_address(0), \
                   .return_address = without_signature((uintptr_t)__builtin_return_address(0)), \
                   .stack = (uintptr_t)__builtin_dwarf_cfa()})
// A rule depends on the function's first instructions too.
#define READS_PROLOGUES

enum { USER_ADDRESS_BITS = 48, INSTRUCTION_ALIGNMENT = 4, STACK_ALIGNMENT = 16 };
enum { RULE_SIZE_BITS = 15, RULE_LINK_BITS = 8, RULE_OTHER_BITS = 6, OTHER_UNKNOWN = -(1 << (RULE_OTHER_BITS - 1)) };

// A frame's record holds the caller's frame pointer and the return address. It may be anywhere in the frame.
struct rule {
  uint32_t kind : 3;
  // In STACK_ALIGNMENTs, up to the caller's stack pointer. FROM_STACK: from this one. FROM_BASE: from the record, or zero
  // where that is unknown.
  uint32_t size : RULE_SIZE_BITS;
  // FROM_STACK: where the return address is. Counted from 1, it is that word from this stack pointer, or if negative that
  // word below the caller's. Zero where it is still in the link register.
  int32_t link : RULE_LINK_BITS;
  // In words, and zero for a register that is unchanged. FROM_STACK: from the return address to the caller's frame pointer.
  // FROM_BASE: from the record to the register in which Swift passes an async function its context.
  int32_t other : RULE_OTHER_BITS;
};

// The caller's registers, at the call.
struct frame {
  uintptr_t base;
  uintptr_t return_address;
  uintptr_t stack;
};

// The registers that unwinding follows: pc, sp and x29, and x30 where a signal has interrupted the code.
struct position {
  uintptr_t address;
  uintptr_t stack;
  uintptr_t base;
  uintptr_t link;
  // Whether `stack` is only a lower bound.
  bool is_vague;
};

// xpaclri, which does nothing on a CPU that cannot sign.
static inline uintptr_t without_signature(uintptr_t return_address) {
  register uintptr_t link __asm__("x30") = return_address;
  __asm__("hint 7" : "+r"(link));
  return link;
}

static inline struct position position_of_caller(const struct frame *frame) {
  return (struct position){.address = frame->return_address, .stack = frame->stack, .base = frame->base};
}

static inline bool is_same_position(const struct position *one, const struct position *other) {
  return one->address == other->address && one->stack == other->stack && one->base == other->base &&
         one->link == other->link && one->is_vague == other->is_vague;
}

// The position at this very instruction, and the register in which Swift passes an async function its context.
static inline __attribute__((always_inline)) struct position own_position(uintptr_t *context) {
  struct position position = {0};
  register uintptr_t held __asm__("x0");
  __asm__ volatile("mov %3, x22\n"
                   "adr %0, .\n"
                   "mov %1, sp\n"
                   "mov %2, x29"
                   : "=r"(position.address), "=r"(position.stack), "=r"(position.base), "=r"(held));
  *context = held;
  return position;
}

bool step_out_of_signal(struct position *position);

static inline bool step_by_record(struct position *position, uintptr_t size, struct sources *sources) {
  uintptr_t record = position->base;
  if (record < position->stack || record % WORD || !is_readable(record) || !is_readable(record + WORD)) return false;
  *position = (struct position){.address = without_signature(((uintptr_t *)record)[1]),
                                .stack = record + (size ? size : 2 * WORD),
                                .base = ((uintptr_t *)record)[0],
                                .is_vague = !size};
  *sources = (struct sources){.link = record + WORD, .base = record};
  return true;
}

static inline bool step_by_size(struct position *position, struct rule rule, struct sources *sources) {
  if (position->is_vague) return false;
  uintptr_t top = position->stack + STACK_ALIGNMENT * (uintptr_t)rule.size;
  uintptr_t link = rule.link ? (rule.link > 0 ? position->stack - WORD : top) + (uintptr_t)(WORD * rule.link) : 0;
  uintptr_t saved = link && rule.other ? link + (uintptr_t)(WORD * rule.other) : 0;
  if ((link && !is_readable(link)) || (saved && !is_readable(saved))) return false;
  *position = (struct position){.address = without_signature(link ? *(uintptr_t *)link : position->link),
                                .stack = top,
                                .base = saved ? *(uintptr_t *)saved : position->base};
  *sources = (struct sources){.link = link, .base = saved};
  return true;
}

// Moves to the caller, unless the rule gives none or the stack is not as it says.
static inline bool step_out(struct position *position, struct rule rule, struct sources *sources) {
  if (rule.kind == FROM_STACK) return step_by_size(position, rule, sources);
  if (rule.kind == SIGNAL) return step_out_of_signal(position);
  // Interrupted code may have no record yet, or no longer. Only its row could tell.
  if (position->link && !rule.size) return false;
  if (rule.kind == FROM_BASE) return step_by_record(position, STACK_ALIGNMENT * (uintptr_t)rule.size, sources);
  return rule.kind == UNDESCRIBED && position->base - position->stack <= LARGEST_UNDESCRIBED_FRAME &&
         step_by_record(position, 0, sources);
}

// What the caller has in the context's register, where its callee has `held`. Zero where that is unknown.
static inline uintptr_t context_of_caller(struct position callee, UNUSED struct position caller, struct rule rule, uintptr_t held) {
  if (rule.kind != FROM_BASE || rule.other == OTHER_UNKNOWN) return 0;
  return rule.other ? word_or_zero(callee.base + (uintptr_t)(WORD * rule.other)) : held;
}

// gcc has no naked functions for arm64. The first instruction is `bti c`.
#define ASSEMBLY_FUNCTION(name, code) \
  __asm__(".pushsection .text\n" \
          ".p2align 2\n" \
          ".globl " #name "\n" \
          ".type " #name ", %function\n" #name ":\n" \
          ".cfi_startproc\n" \
          "hint 34\n" code "\n" \
          ".cfi_endproc\n" \
          ".size " #name ", . - " #name "\n" \
          ".popsection");

#define FORWARD(name, hook) \
  ASSEMBLY_FUNCTION(name, "stp x29, x30, [sp, #-48]!\n" \
                          ".cfi_def_cfa_offset 48\n" \
                          ".cfi_offset x29, -48\n" \
                          ".cfi_offset x30, -40\n" \
                          "mov x29, sp\n" \
                          "stp x0, x1, [sp, #16]\n" \
                          "str x2, [sp, #32]\n" \
                          "bl " #hook "\n" \
                          "mov x16, x0\n" \
                          "ldp x0, x1, [sp, #16]\n" \
                          "ldr x2, [sp, #32]\n" \
                          "ldp x29, x30, [sp], #48\n" \
                          ".cfi_def_cfa_offset 0\n" \
                          ".cfi_restore x29\n" \
                          ".cfi_restore x30\n" \
                          "br x16")

#endif
