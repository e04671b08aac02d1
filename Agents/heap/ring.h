// Writes slots into the process's ring.
#ifndef SHARK_HEAP_RING_H
#define SHARK_HEAP_RING_H

#include "base.h"

enum { SLOT_WORDS = 3 };

// Takes `count` slots in a row, each of which must then be filled. False once the process is no longer traced.
bool claim(unsigned count, uint64_t *first);
void fill(uint64_t index, unsigned kind, uint32_t detail, uint64_t first, uint64_t second, uint64_t third);
void send_event(unsigned kind, uint32_t detail, const void *address);
// A note is any amount of text, and then its kind.
void send_text(const char *text, size_t length);
void end_note(unsigned note);
void send_string(const char *text, unsigned note);
void send_file(const char *path, unsigned note);

#endif
