// Unwinds the calling thread.
#ifndef SHARK_HEAP_STACKS_H
#define SHARK_HEAP_STACKS_H

#include "trail.h"

enum { SPARE_STACK_BYTES = 1 << 16 };

struct stacks {
  // How often the rules had been dropped when the trail was made.
  uint64_t generation;
  struct trail trail;
  // For libunwind's own walk, from the leaf.
  uintptr_t return_addresses[SHARK_HEAP_DEEPEST];
  // libunwind runs on this, since it takes kilobytes that the program's stack may not have.
  _Alignas(16) char spare[SPARE_STACK_BYTES];
};

// Makes the thread's trail its present stack, and returns how many of the outermost frames are those of the stack before.
// `own` is the allocator function's frame.
int unwind(const struct frame *own);
// Call it whenever the allocator is called, to learn of the code that the loader loads and unloads.
void follow_loader(const struct frame *own);

// Where the running async function of Swift may have its context: just below its frame pointer, and in the register that
// it came in. Either is zero where it is unknown.
struct held_contexts {
  uintptr_t in_frame;
  uintptr_t in_register;
};

struct held_contexts find_held_contexts(void);

#endif
