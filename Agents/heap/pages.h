// Tells whether memory can be read, without a fault.
#ifndef SHARK_HEAP_PAGES_H
#define SHARK_HEAP_PAGES_H

#include "state.h"

bool try_page(uintptr_t page);

static inline bool is_readable(uintptr_t address) {
  uintptr_t page = address >> PAGE_BITS;
  return (page && self.readable[page % READABLE_PAGES] == page) || try_page(page);
}

static inline uintptr_t word_or_zero(uintptr_t address) { return is_readable(address) ? *(uintptr_t *)address : 0; }

#endif
