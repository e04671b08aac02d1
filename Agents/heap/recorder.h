// The recorder's settings and its socket.
#ifndef SHARK_HEAP_RECORDER_H
#define SHARK_HEAP_RECORDER_H

#include "base.h"

extern uint64_t sample_bytes;
extern uint64_t options;

// Returns whether the environment names a recorder.
bool read_settings(void);
// Returns a socket, or the negated error.
long call_recorder(void);
// `file` goes with the greeting, unless it is negative.
bool greet(long socket, struct shark_heap_greeting greeting, int file);
// Whether the thread is known to have left the network namespace that the socket's name is in.
bool is_in_other_network(void);

enum presence { PRESENT, GONE, OUT_OF_REACH };
enum presence probe_recorder(void);

#endif
