// Asks libunwind how to unwind, and keeps that library from affecting the program.
#ifndef SHARK_HEAP_UNWINDER_H
#define SHARK_HEAP_UNWINDER_H

#include "machine.h"

// Loads the library, once. It must not be called from inside the loader.
void prepare_unwinding(void);
// A fork waits until no thread holds the library's locks. A child that was made some other way may find them held.
void pause_unwinding_for_fork(void);
void resume_unwinding_after_fork(void);
void check_unwinding_in_child(void);
void flush_unwinder(void);
struct rule ask_for_rule(uintptr_t return_address);
// Leaves all to libunwind. Fills `frames` from `caller` on, and returns their number.
int walk_slowly(uintptr_t *frames, uintptr_t caller);

#endif
