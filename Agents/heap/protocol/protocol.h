// What the heap agent tells the recorder. Each process has one ring of slots in shared memory, so that the order of its
// slots is the order in which blocks changed hands. A writer that finds the ring full waits, and nothing is lost.
//
// A program and the processes forked from it are a *family*, and share one sparse memory file:
//
//     family header | ring header, slots | ring header, slots | ...
//
// The program creates the file, takes the first ring, and sends the descriptor with its greeting. A forked child inherits
// the mapping of the family header, takes the next ring, and greets in that ring's header. No ring is used twice. The
// file carries a shared flock, which the kernel drops with the last mapping, so the recorder can tell when all have gone.
#ifndef SHARK_HEAP_PROTOCOL_H
#define SHARK_HEAP_PROTOCOL_H

#include <stdint.h>

// Its value is "SOCKET:TOKEN:SAMPLE_BYTES:OPTIONS", where the socket's name is in the abstract namespace.
#define SHARK_HEAP_VARIABLE "SHARK_HEAP_2"
// The bits of OPTIONS.
#define SHARK_HEAP_WITH_RUNTIME_FRAMES 1
#define SHARK_HEAP_WITH_PYTHON_OBJECTS 2

#define SHARK_HEAP_SLOTS (1 << 17)
#define SHARK_HEAP_DEEPEST 4096
// The room for either kind of header. It is a whole number of pages on any machine.
#define SHARK_HEAP_HEADER_BYTES (1 << 16)
#define SHARK_HEAP_MOST_RINGS (1 << 22)

// A slot's header, from its lowest bit: the lap in 6 bits, counted from 1; the kind in 4; the thread in 22; a detail in 32.
struct shark_heap_slot {
  uint64_t header;
  uint64_t words[3];
};

#define SHARK_HEAP_LAP_MASK 63
#define SHARK_HEAP_KIND_SHIFT 6
#define SHARK_HEAP_KIND_MASK 15
#define SHARK_HEAP_THREAD_SHIFT 10
#define SHARK_HEAP_THREAD_MASK 0x3FFFFF
#define SHARK_HEAP_DETAIL_SHIFT 32

// Frames, text, links and task entries have no time, and come just before the slot that uses them.
// In all others, the first word is the time.
// Return addresses to add to the thread's stack, outermost first, after keeping (detail >> 2) frames. There are (detail & 3).
#define SHARK_HEAP_FRAMES 0
#define SHARK_HEAP_KEPT_SHIFT 2
#define SHARK_HEAP_ADDED_MASK 3
// The next (detail) bytes of a note's text.
#define SHARK_HEAP_TEXT 1
// An address and a size. The thread's stack is (detail) frames deep.
#define SHARK_HEAP_ALLOCATE 2
// An address. The detail is 1 where it is the thread's latest block, and SHARK_HEAP_RUNTIME_BUFFER where it is not freed.
#define SHARK_HEAP_RELEASE 3
#define SHARK_HEAP_RUNTIME_BUFFER 2
// The same, before a realloc.
#define SHARK_HEAP_RESIZING 4
// After that realloc. The detail is 1 where it failed.
#define SHARK_HEAP_RESIZED 5
// The text so far is a note of the kind (detail).
#define SHARK_HEAP_NOTE 6
// The value, offset and kind of a link to add to the thread's Python chain, from its root, after keeping (detail) links.
#define SHARK_HEAP_PYTHON_LINK 7
// In place of its kind, where the chain only gets shorter.
#define SHARK_HEAP_NO_LINK 255
// A struct shark_swift_entry to add to those of the thread's tasks, from the last, after keeping (detail) entries.
#define SHARK_HEAP_TASK_ENTRY 8
// In place of its address, where the list only gets shorter.
#define SHARK_HEAP_NO_ENTRY 0
// An address and a size, of the program's own mmap or mremap. The detail has the depth of the stack, and what is mapped.
#define SHARK_HEAP_MAP 9
#define SHARK_HEAP_DEPTH_MASK 0xFFFF
#define SHARK_HEAP_BACKING_SHIFT 16
#define SHARK_HEAP_MOVED 0
#define SHARK_HEAP_ANONYMOUS 1
#define SHARK_HEAP_FILE 2
// Anonymous memory that cannot be touched.
#define SHARK_HEAP_RESERVED 3
// An address and a size, before munmap. The detail is one of these two before an mremap, and after one that failed.
#define SHARK_HEAP_UNMAP 10
#define SHARK_HEAP_MOVING 1
#define SHARK_HEAP_MOVE_FAILED 2

// One region of code that is new, as a line of /proc/self/maps. It replaces whatever it overlaps.
#define SHARK_HEAP_CODE 0
// The files of these names in /proc/self, or no text without /proc. The command line comes once, before any code.
#define SHARK_HEAP_CMDLINE 1
#define SHARK_HEAP_STATUS 2
#define SHARK_HEAP_THREAD_NAME 3
#define SHARK_HEAP_THREAD_END 4
#define SHARK_HEAP_EXIT 5
// A message of shark.h.
#define SHARK_HEAP_MESSAGE 6
// "PID OBSTACLE PATH": that process is about to run that program, or has failed to.
#define SHARK_HEAP_EXEC 7
#define SHARK_HEAP_EXEC_FAILED 8
// The same for a child that has been started already. The ID is 0 where the C library does not tell it.
#define SHARK_HEAP_SPAWNED 9
// The path of a library that is loaded with RTLD_DEEPBIND or by dlmopen, and so calls the allocator past the agent.
#define SHARK_HEAP_DEEP_BOUND 10
#define SHARK_HEAP_OWN_NAMESPACE 11
// A region that an ancestor has told of, in the same words.
#define SHARK_HEAP_INHERITED_CODE 12
// A struct shark_python_code, and what follows it.
#define SHARK_HEAP_PYTHON_CODE 13

// Obstacles: why a process cannot be traced, or no longer is.
#define SHARK_HEAP_NO_OBSTACLE 0
#define SHARK_HEAP_NO_DESCRIPTOR 1
#define SHARK_HEAP_FILE_SIZE_LIMIT 2
#define SHARK_HEAP_NO_SHARED_MEMORY 3
#define SHARK_HEAP_OTHER_NETWORK 4
#define SHARK_HEAP_NOT_PRELOADED 5
#define SHARK_HEAP_AGENT_UNREADABLE 6
// A child took a ring, and could not map it.
#define SHARK_HEAP_RING_UNMAPPED 7
// The family has used all its rings, and the child could not start another.
#define SHARK_HEAP_NO_RING_LEFT 8
// A writer waited in vain for a sign of life.
#define SHARK_HEAP_RECORDER_SILENT 9
// The recorder closed the ring of a process that still ran.
#define SHARK_HEAP_CUT_OFF 10
// A thread jumped out of the allocator from a signal handler, so all its later calls were taken for the agent's own.
#define SHARK_HEAP_JUMPED_OUT 11
#define SHARK_HEAP_OBSTACLES 12

struct shark_heap_greeting {
  uint64_t token;
  uint64_t time;
  // As the process's own PID namespace has them.
  int32_t pid;
  int32_t parent;
  // Whether it is a copy of a process with the agent, and not a new program.
  int32_t is_fork;
  // Whether it is in another PID namespace than the family's first process.
  int32_t has_own_pids;
  // With an obstacle, the datagram brings no descriptor.
  int32_t obstacle;
  int32_t padding;
  char name[16];
};

struct shark_heap_family {
  // How many rings have been taken, and how many of those the recorder has noticed.
  uint64_t ring_count;
  uint64_t noticed_count;
  // The recorder keeps adding to it.
  uint64_t heartbeat;
  // Set once nobody will read the family's rings any more.
  uint64_t is_closed;
  // How many processes have met each obstacle.
  uint64_t obstacles[SHARK_HEAP_OBSTACLES];
};

// Each counter has a cache line of its own.
struct shark_heap_ring {
  // The next slot to be claimed.
  uint64_t head;
  uint64_t after_head[7];
  // The recorder has read all before this slot.
  uint64_t tail;
  uint64_t after_tail[7];
  // The agent sets it once the greeting is written. The recorder clears it, as does freeing the ring's pages.
  uint64_t is_open;
  // The recorder adds to it when threads must send whole stacks again.
  uint64_t epoch;
  struct shark_heap_greeting greeting;
};

#endif
