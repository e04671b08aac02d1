// Copies what a Swift task has allocated, and the same of its parents. It does not tell async contexts from other
// allocations: that takes the thread's registers and code, which the recorder has.
#ifndef SHARK_SWIFT_WALKER_H
#define SHARK_SWIFT_WALKER_H

#include "../steps.h"
#include "include/shark_swift.h"

// Only a child has these, and only a child of a group the last.
struct child_fields {
  uint64_t parent;
  uint64_t next_child;
  uint64_t group;
};

// The runtime's AsyncTask in Swift 6.2 and 6.3. Each ConcurrencyCode holds a runtime's code against these offsets.
struct async_task {
  uint64_t header[4];
  uint32_t flags;
  uint32_t id;
  uint64_t reserved[2];
  uint64_t resume_code;
  uint64_t resume_context;
  uint64_t before_status[3];
  uint64_t status;
  uint64_t newest_record;
  uint64_t newest_allocation;
  uint64_t rest[11];
  // The task has a pthread_mutex_t, which is longer on arm64.
  union {
    struct child_fields x86_64;
    struct {
      uint64_t rest[2];
      struct child_fields fields;
    } arm64;
  } child;
};

struct task_allocation {
  uint64_t previous;
  uint64_t slab;
  uint64_t words[2];
};

struct status_record {
  uint64_t flags;
  uint64_t previous;
  uint64_t name;
};

enum { JOB_KIND_MASK = 0xFF, IS_CHILD = 1 << 24, IS_GROUP_CHILD = 1 << 26, HAS_NAME = 1 << 30, IS_RUNNING = 0x800 };
enum { RECORD_KIND_MASK = 0xFF, NAME_RECORD = 6, MOST_RECORDS = 64, SLABS_ARE_OFF = 2, TASK_ALIGNMENT = 16 };
// An entry of the C library's vector of thread-local blocks, which the thread pointer's second word points to.
enum { BLOCK_ENTRY_BYTES = 16, LARGEST_STATIC_BLOCKS = 1 << 22 };

struct task_walk {
  // The task that is being read, and its next allocation.
  uint64_t address;
  struct async_task task;
  uint64_t allocation;
  // The next status record that may hold the name.
  uint64_t record;
  uint32_t count;
  bool is_parent;
};

// The walker's user defines these two. The second stops at a zero byte, or leaves the name empty.
WALKER bool fetch_for_task(struct task_walk *walk, void *buffer, uint64_t address, uint32_t size);
WALKER void fetch_task_name(struct task_walk *walk, char *name, uint64_t address);

// Zero where it cannot be read.
WALKER uint64_t task_word_at(struct task_walk *walk, uint64_t address) {
  uint64_t word = 0;
  return fetch_for_task(walk, &word, address, sizeof word) ? word : 0;
}

WALKER bool add_entry(struct task_walk *walk, struct shark_swift_tasks *tasks, uint64_t address, uint64_t first,
                      uint64_t second) {
  if (walk->count >= SHARK_SWIFT_MOST_ENTRIES) return false;
  tasks->entries[masked(walk->count, SHARK_SWIFT_MOST_ENTRIES - 1)] = (struct shark_swift_entry){address, first, second};
  walk->count++;
  return true;
}

// Zero where the thread has none.
WALKER uint64_t task_of_thread(struct task_walk *walk, const struct shark_swift_runtime *runtime, uint64_t thread_pointer) {
  uint64_t base = thread_pointer;
  if (runtime->module_slot && IS_ARM64) {
    uint64_t offset = task_word_at(walk, runtime->module_slot);
    // Where dlopen found no room beside the program's block, it is a pointer instead.
    if (!offset || offset > LARGEST_STATIC_BLOCKS) return 0;
    base += offset;
  } else if (runtime->module_slot) {
    uint64_t module = task_word_at(walk, runtime->module_slot);
    uint64_t blocks = task_word_at(walk, thread_pointer + sizeof(uint64_t));
    // The vector's length comes before it. A thread that has not used a newly loaded library may have no entry for it.
    if (!module || module > task_word_at(walk, blocks - BLOCK_ENTRY_BYTES)) return 0;
    base = task_word_at(walk, blocks + module * BLOCK_ENTRY_BYTES);
  }
  return task_word_at(walk, base + (uint64_t)runtime->task_offset);
}

WALKER bool has_slabs(struct task_walk *walk, const struct shark_swift_runtime *runtime) {
  if (!runtime->slab_switch) return true;
  uint8_t state = SLABS_ARE_OFF;
  return fetch_for_task(walk, &state, runtime->slab_switch, sizeof state) && state != SLABS_ARE_OFF;
}

WALKER const struct child_fields *child_fields_of(const struct async_task *task) {
  return IS_ARM64 ? &task->child.arm64.fields : &task->child.x86_64;
}

// Even the smallest task has its first context after these fields.
WALKER enum step enter_task(struct task_walk *walk, struct shark_swift_tasks *tasks, uint64_t address) {
  struct async_task *task = &walk->task;
  if (address % TASK_ALIGNMENT || !fetch_for_task(walk, task, address, sizeof *task)) return BROKEN;
  if (task->flags & JOB_KIND_MASK) return BROKEN;
  walk->address = address;
  walk->allocation = task->newest_allocation;
  uint64_t anchor = task->flags & IS_GROUP_CHILD ? child_fields_of(task)->group : task->flags & IS_CHILD ? address : 0;
  return add_entry(walk, tasks, address | SHARK_SWIFT_TASK, task->id, anchor) ? GO_ON : BROKEN;
}

WALKER enum step begin_tasks(struct task_walk *walk, struct shark_swift_tasks *tasks, uint64_t address) {
  walk->count = 0;
  walk->record = 0;
  walk->is_parent = false;
  tasks->name[0] = 0;
  if (!address) return DONE;
  enum step step = enter_task(walk, tasks, address);
  if (step == GO_ON && walk->task.flags & HAS_NAME) walk->record = walk->task.newest_record;
  return step;
}

WALKER enum step name_step(struct task_walk *walk, struct shark_swift_tasks *tasks) {
  struct status_record record;
  if (!walk->record || !fetch_for_task(walk, &record, walk->record, sizeof record)) return DONE;
  walk->record = record.previous;
  if ((record.flags & RECORD_KIND_MASK) != NAME_RECORD) return GO_ON;
  fetch_task_name(walk, tasks->name, record.name);
  return DONE;
}

// A parent may run on another thread meanwhile, so it counts as suspended only if it is the same after the walk.
WALKER bool has_stood_still(struct task_walk *walk) {
  const struct async_task *task = &walk->task;
  return !(task->status & IS_RUNNING) &&
         task_word_at(walk, walk->address + __builtin_offsetof(struct async_task, status)) == task->status &&
         task_word_at(walk, walk->address + __builtin_offsetof(struct async_task, resume_code)) == task->resume_code;
}

WALKER bool end_task(struct task_walk *walk, struct shark_swift_tasks *tasks) {
  uint64_t context = walk->task.resume_context;
  uint64_t words[2];
  bool is_suspended = walk->is_parent && !(context & SHARK_SWIFT_KIND_MASK) &&
                      fetch_for_task(walk, words, context, sizeof words) && has_stood_still(walk);
  if (!is_suspended) return add_entry(walk, tasks, SHARK_SWIFT_RUNNING, 0, 0);
  return add_entry(walk, tasks, context, words[0], words[1]) &&
         add_entry(walk, tasks, context | SHARK_SWIFT_SUSPENDED, walk->task.resume_code, 0);
}

// Each step adds an entry, so a cycle ends when there is no room.
WALKER enum step task_step(struct task_walk *walk, struct shark_swift_tasks *tasks) {
  uint64_t address = walk->allocation;
  if (!address) {
    if (!end_task(walk, tasks)) return BROKEN;
    walk->is_parent = true;
    return walk->task.flags & IS_CHILD ? enter_task(walk, tasks, child_fields_of(&walk->task)->parent) : DONE;
  }
  struct task_allocation allocation;
  if (address % TASK_ALIGNMENT || !fetch_for_task(walk, &allocation, address, sizeof allocation)) return BROKEN;
  if (allocation.slab >= address || address - allocation.slab > UINT32_MAX) return BROKEN;
  walk->allocation = allocation.previous;
  uint64_t start = address + __builtin_offsetof(struct task_allocation, words);
  return add_entry(walk, tasks, start, allocation.words[0], allocation.words[1]) ? GO_ON : BROKEN;
}

#endif
