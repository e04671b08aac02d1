// What the agent keeps for the process, and for each thread.
#ifndef SHARK_HEAP_STATE_H
#define SHARK_HEAP_STATE_H

#include "base.h"

enum connection { UNTRIED, CONNECTING, CONNECTED, GIVEN_UP };

// A fork wipes it, so a child starts afresh however it was made.
struct process {
  struct shark_heap_ring *ring;
  enum connection connection;
  // Tells a thread that it is now in a child.
  uint64_t identity;
  // Zero until they are noted.
  int32_t pid;
  int32_t parent;
  int regions_lock;
  // How many threads are in `fork`.
  int forking_count;
  bool cannot_unwind;
};

enum { READABLE_PAGES = 64 };

struct thread {
  // Allocations that are made meanwhile are the agent's or the allocator's own.
  bool is_busy;
  bool is_unwinding;
  bool has_ended;
  // While a runtime is asked for its buffers, `free` reports them and frees nothing.
  bool is_listing_buffers;
  uint32_t tid;
  // The process's and the ring's, when the thread last looked.
  uint64_t identity;
  uint64_t epoch;
  uint64_t allocations;
  uint64_t random;
  void *latest_block;
  struct stacks *stacks;
  struct python_room *python;
  struct swift_room *swift;
  // How many of the outermost frames of its latest stack the recorder has.
  int known_depth;
  // The address that libunwind is being asked about, or zero where it walks a whole stack.
  uintptr_t sought;
  // Pages that it has been able to read, so that a stack which ends in garbage cannot crash it.
  uintptr_t readable[READABLE_PAGES];
};

extern struct process *process;
extern __thread struct thread self __attribute__((tls_model("initial-exec")));

// Until `start_process` has succeeded, `process` is a stand-in that a fork does not wipe.
bool has_process_started(void);
bool start_process(void);

#endif
