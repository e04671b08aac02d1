// Tells the recorder what code is mapped, each region once.
#ifndef SHARK_HEAP_REGIONS_H
#define SHARK_HEAP_REGIONS_H

#include "base.h"

// For a process that has just got its ring: what it inherited, or else all that is mapped.
void announce_first_code(void);
// Makes sure that the recorder knows what is mapped at the address.
void announce_code(uintptr_t address);
// A part of a file that the loader has just mapped. The cost does not depend on how much else is.
void announce_segment(const char *path, uintptr_t start, uintptr_t end, uint64_t offset);
// The loader has unmapped the segment that starts there.
void retire_segment(uintptr_t start);

#endif
