// The memory that a program, its forks and the recorder share. protocol.h gives its layout.
#ifndef SHARK_HEAP_FAMILY_H
#define SHARK_HEAP_FAMILY_H

#include "base.h"

// Gives the process a ring, and greets the recorder. Where it returns null, the recorder has been told why if any way
// to it is left; a new program with none is missed by the recorder, since its parent announced it.
struct shark_heap_ring *open_ring(struct shark_heap_greeting greeting);
// Counts this process as untraced from here on, unless the recording is over.
void count_obstacle(int obstacle);

// The state of one wait for the recorder. It starts as zeros.
struct wait {
  uint64_t heartbeat;
  unsigned silent_pauses;
};

// Pauses, and returns whether to go on waiting. If not, the family is closed.
bool wait_for_recorder(struct wait *wait);

#endif
