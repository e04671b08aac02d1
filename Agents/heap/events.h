// Reports allocations and releases. Call these between `enter` and `leave`.
#ifndef SHARK_HEAP_EVENTS_H
#define SHARK_HEAP_EVENTS_H

#include "machine.h"

// `own` is the OWN_FRAME of the function that the program has called.
void note_allocation(void *block, size_t size, const struct frame *own);
// Returns whether the recorder was told.
bool note_release(unsigned kind, void *block, const struct frame *own);
// Calls `resize` with `context`, the old block and the size, and returns its result.
void *note_resize(void *old, size_t size, const struct frame *own, void *(*resize)(void *, void *, size_t), void *context);
void note_runtime_buffer(void *block);
void note_mapping(void *start, size_t size, uint32_t backing, const struct frame *own);
void note_unmapping(void *start, size_t size, uint32_t detail);

#endif
