// Introduces a process to the recorder, be it a new program or a forked child.
#ifndef SHARK_HEAP_CONNECTION_H
#define SHARK_HEAP_CONNECTION_H

#include "base.h"

// Whether this process has a recorder. The first call finds out.
bool is_connected(void);
// Registers the handlers for `fork`. That takes a lock of the C library, so call it from outside the allocator.
void watch_forks(void);
// The calling thread's ID. A child of vfork gets its parent's, since it runs in that thread's place.
uint32_t own_thread_id(void);

#endif
