// Unwinds the calling thread.
#ifndef SHARK_HEAP_STACKS_H
#define SHARK_HEAP_STACKS_H

#include "machine.h"

// Fills `frames` with return addresses from the leaf, and returns their number. `own` is the allocator function's frame.
int unwind(uintptr_t *frames, const struct frame *own);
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
