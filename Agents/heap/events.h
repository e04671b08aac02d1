// Reports allocations and releases. Call these between `enter` and `leave`.
#ifndef SHARK_HEAP_EVENTS_H
#define SHARK_HEAP_EVENTS_H

#include "x86_64.h"

void note_allocation(void *block, size_t size, const struct frame *own);
// Returns whether the recorder was told.
bool note_release(unsigned kind, void *block, const struct frame *own);
void note_resized(void *block, bool has_failed);
void note_runtime_buffer(void *block);

#endif
