// The way into the agent, and the life of each thread.
#ifndef SHARK_HEAP_THREADS_H
#define SHARK_HEAP_THREADS_H

#include "state.h"

// Whether this call is to be traced. If so, `leave` must follow.
bool enter(void);
static inline void leave(void) { self.is_busy = false; }
// In place of `enter`, for a thread's last call. A thread that is still inside the agent then has gone untraced.
bool enter_at_end(void);
void send_thread_name(void);
void drop_stacks(void);

#endif
