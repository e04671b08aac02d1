// The regions of code that the recorder has been told of. A forked child inherits them, and so needs no /proc.
#ifndef SHARK_HEAP_REGION_TABLE_H
#define SHARK_HEAP_REGION_TABLE_H

#include "base.h"

struct region {
  uintptr_t start;
  uintptr_t end;
  // Zero for memory with no file.
  uint64_t inode;
  // A hash of the line and of the file's version.
  uint64_t identity;
  // Its library has been unloaded. It stays listed, to show whether what takes its place is the same again.
  bool is_gone;
  size_t length;
  // As /proc/self/maps has it.
  char line[];
};

// Needs no lock, but may miss a region while another thread adds one.
struct region *region_at(uintptr_t address);
// Lists a copy, in place of all that it overlaps. Only one thread at a time may do so.
void list_region(const struct region *region, const char *line);
void visit_regions(void (*visit)(const struct region *region));
// Whether code has taken the place of other code since the last call.
bool take_code_replacement(void);
uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t length);

#endif
