// What the agent needs of an architecture. Each one's header also defines `struct frame`, `struct rule`, `struct position`
// and the inline functions that unwind with them, and these macros:
//
// OWN_FRAME is the `struct frame *` of the function that uses it. It must stay in place, so the agent is built without tail calls.
//
// FORWARD(name, hook) exports `name`, which calls `hook` with its own arguments, at most three, and then jumps to the
// function that `hook` returns. That function so sees the program's own return address.
#ifndef SHARK_HEAP_MACHINE_H
#define SHARK_HEAP_MACHINE_H

#if defined(__x86_64__)
#include "x86_64.h"
#elif defined(__aarch64__)
#include "arm64.h"
#else
#error "The heap agent needs a port to this architecture."
#endif

#endif
