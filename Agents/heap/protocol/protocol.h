// What the heap agent tells the recorder. Each process has one ring of slots in shared memory, so that the order of its
// slots is the order in which blocks changed hands. A writer that finds the ring full waits, and nothing is lost.
#ifndef SHARK_HEAP_PROTOCOL_H
#define SHARK_HEAP_PROTOCOL_H

#include <stdint.h>

// Its value is "SOCKET:TOKEN:SAMPLE_BYTES", where the socket's name is in the abstract namespace.
#define SHARK_HEAP_VARIABLE "SHARK_HEAP_1"

#define SHARK_HEAP_SLOTS (1 << 17)
#define SHARK_HEAP_DEEPEST 4096

// A slot's header, from its lowest bit: the lap in 6 bits, counted from 1; the kind in 4; the thread in 22; a detail in 32.
struct shark_heap_slot {
  uint64_t header, words[3];
};

// The first two kinds have no time, and come just before the slot that uses them. In all others, the first word is the time.
// Return addresses to add to the thread's stack, outermost first, after keeping (detail >> 2) frames. There are (detail & 3).
#define SHARK_HEAP_FRAMES 0
// The next (detail) bytes of a note's text.
#define SHARK_HEAP_TEXT 1
// An address and a size. The thread's stack is (detail) frames deep.
#define SHARK_HEAP_ALLOCATE 2
// An address. The detail is 1 where it is the thread's latest block.
#define SHARK_HEAP_RELEASE 3
// The same, before a realloc.
#define SHARK_HEAP_RESIZING 4
// After that realloc. The detail is 1 where it failed.
#define SHARK_HEAP_RESIZED 5
// The text so far is a note of the kind (detail).
#define SHARK_HEAP_NOTE 6

// The files of these names in /proc/self.
#define SHARK_HEAP_MAPS 0
#define SHARK_HEAP_CMDLINE 1
#define SHARK_HEAP_STATUS 2
#define SHARK_HEAP_THREAD_NAME 3
#define SHARK_HEAP_THREAD_END 4
#define SHARK_HEAP_EXIT 5
// A message of shark.h.
#define SHARK_HEAP_MESSAGE 6
// "PID PATH": that process is about to run that program, or has failed to.
#define SHARK_HEAP_EXEC 7
#define SHARK_HEAP_EXEC_FAILED 8
// The path of a library that is loaded with RTLD_DEEPBIND, and so calls the allocator past the agent.
#define SHARK_HEAP_DEEP_BOUND 9

// The slots follow it. Each counter has a cache line of its own.
struct shark_heap_ring {
  // The next slot to be claimed.
  uint64_t head, after_head[7];
  // The recorder has read all before this slot.
  uint64_t tail, after_tail[7];
  // The recorder sets the first when it has finished, and adds to the second when threads must send whole stacks again.
  uint64_t is_closed, epoch, after_epoch[6];
};

// A datagram that brings the ring's descriptor.
struct shark_heap_greeting {
  uint64_t token, time;
  // As the process's own PID namespace has them.
  int32_t pid, parent;
  // Whether it is a copy of a traced process, and not a new program.
  int32_t is_fork, padding;
};

#endif
