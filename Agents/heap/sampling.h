// Chooses the blocks to report under --sample-bytes, and remembers them, so that no other's release need be sent.
#ifndef SHARK_HEAP_SAMPLING_H
#define SHARK_HEAP_SAMPLING_H

#include "base.h"

// Each block has the chance size / sample_bytes, whatever came before it.
bool is_chosen(size_t size);
void remember_sampled(void *block);
// Returns whether the block may have been sampled.
bool forget_sampled(void *block);

#endif
