// What the walker of Swift's tasks works with, and what it gives. It runs in three places: in the kernel
// (../kernel/sampler.c), in the heap agent, and in the recorder (recorder.c).
#ifndef SHARK_SWIFT_H
#define SHARK_SWIFT_H

#include <stdbool.h>
#include <stdint.h>

// Both are powers of two. With this many entries, a walk fits the kernel's 32 KiB for a per-CPU value.
#define SHARK_SWIFT_MOST_ENTRIES 1024
#define SHARK_SWIFT_NAME_BYTES 128

// The concurrency runtime in one process.
struct shark_swift_runtime {
  // Where the loader keeps the number of the library's thread-local block, or on arm64 the task variable's offset from the
  // thread pointer. It is zero where the runtime is in the program.
  uint64_t module_slot;
  // Of the variable with a thread's task: from the start of that block, or else from the thread pointer.
  int64_t task_offset;
  // The address of the byte that says whether tasks allocate from slabs. Zero where they always do.
  uint64_t slab_switch;
};

// A walk gives the thread's task, then its parent, and so on. Each is a TASK, its ALLOCATIONs from the newest, and then
// RUNNING or SUSPENDED. One that lacks that end could not be read. An entry's kind is in the low bits of its address.
#define SHARK_SWIFT_KIND_MASK 7
// The allocation's first two words. In an async context, they are the caller's context and where the caller resumes.
#define SHARK_SWIFT_ALLOCATION 0
// Its ID, and the address in its parent's memory that it belongs to: its group, or itself for an `async let`.
#define SHARK_SWIFT_TASK 1
#define SHARK_SWIFT_RUNNING 2
// The address is the context that it will resume on, and `first` is the code. That context comes just before, as an
// ALLOCATION, though it may lie inside another.
#define SHARK_SWIFT_SUSPENDED 3
// From the heap agent, before all others: what the running async function has below its frame pointer, and in its
// context's register.
#define SHARK_SWIFT_HELD 4

struct shark_swift_entry {
  uint64_t address;
  uint64_t first;
  uint64_t second;
};

// There are no entries where the thread runs no task.
struct shark_swift_tasks {
  // That of the thread's own task, up to a zero byte.
  char name[SHARK_SWIFT_NAME_BYTES];
  struct shark_swift_entry entries[SHARK_SWIFT_MOST_ENTRIES];
};

// Copies the target's memory, and returns whether it could.
typedef bool shark_swift_fetch(void *context, void *buffer, uint64_t address, uint32_t size);

// Reads the tasks of a thread, and returns the number of entries.
uint32_t shark_swift_walk(const struct shark_swift_runtime *runtime, uint64_t thread_pointer, shark_swift_fetch *fetch,
                          void *context, struct shark_swift_tasks *tasks);

#endif
