// How to get from a frame to its caller's. Each architecture's `struct rule` has a kind and the rest in 32 bits.
#ifndef SHARK_HEAP_RULE_H
#define SHARK_HEAP_RULE_H

#include <ucontext.h>

#include "base.h"

enum rule_kind {
  UNKNOWN,
  // The caller's stack pointer is at a fixed distance from this one.
  FROM_STACK,
  // The function keeps a frame pointer.
  FROM_BASE,
  // It keeps one too, and the caller's stack pointer is in its frame.
  REALIGNED,
  // Code with no rules, where the frame pointer is tried.
  UNDESCRIBED,
  // The frame in which the kernel has saved the registers for a signal's handler.
  SIGNAL,
  // It does not fit a `struct rule`.
  INTRICATE,
  OUTERMOST,
};

enum { WORD = 8, LARGEST_UNDESCRIBED_FRAME = 1 << 16 };
// How libunwind's row says where a register is.
enum way { UNDEFINED, SAME, AT_OFFSET, IN_REGISTER, BY_EXPRESSION };

// What libunwind has found for a return address.
struct description {
  uintptr_t return_address;
  // Zero where the code has no call frame information.
  uintptr_t function;
  // Null where libunwind cannot read that information.
  const void *row;
  size_t row_size;
};

// Where a step to the caller has read the return address and the frame pointer. Each is zero where it has not.
struct sources {
  uintptr_t link;
  uintptr_t base;
};

struct rule rule_of(const struct description *description);
// Whether it is where Swift's runtime goes on after it has resumed a task.
bool follows_async_call(uintptr_t return_address);
void set_instruction_pointer(ucontext_t *context, uintptr_t address);
// Calls `job` with the stack pointer at `top`.
void call_on_stack(void *context, void (*job)(void *), void *top) __attribute__((visibility("hidden")));

#endif
