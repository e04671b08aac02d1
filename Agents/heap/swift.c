#include "swift.h"

#include <stdlib.h>
#include <string.h>

#include "../../Runtimes/swift/walker.h"
#include "objects.h"
#include "pages.h"
#include "program.h"
#include "recorder.h"
#include "ring.h"
#include "stacks.h"
#include "state.h"
#include "system.h"

extern void *swift_task_getCurrent(void) __attribute__((weak));

enum { CHECKED_PAGES = 8 };

struct swift_room {
  struct task_walk walk;
  // Those that this walk has found readable. A parent task may free its slabs at any time, so no walk relies on another.
  uintptr_t pages[CHECKED_PAGES];
  struct shark_swift_tasks tasks;
  // The entries that the recorder has, from the last. They hold for one process and one epoch of the ring.
  uint64_t identity;
  uint64_t epoch;
  uint32_t known_count;
  struct shark_swift_entry known[SHARK_SWIFT_MOST_ENTRIES + 1];
};

// Null where there are no tasks to read.
static void *(*current_task)(void);

void prepare_swift(void) {
  if (!(options & SHARK_HEAP_WITH_RUNTIME_FRAMES) || getenv("SWIFT_DEBUG_ENABLE_TASK_SLAB_ALLOCATOR")) return;
  current_task = swift_task_getCurrent;
  if (!current_task) current_task = (void *(*)(void))find_in_program("swift_task_getCurrent", "swift5_type_metadata");
}

static bool check_page(struct swift_room *room, uintptr_t address) {
  uintptr_t page = address >> PAGE_BITS;
  uintptr_t *slot = &room->pages[page % CHECKED_PAGES];
  if (!page || (*slot != page && !try_page(page))) return false;
  *slot = page;
  return true;
}

WALKER bool fetch_for_task(struct task_walk *walk, void *buffer, uint64_t address, uint32_t size) {
  struct swift_room *room = (struct swift_room *)walk;
  if (!check_page(room, address) || !check_page(room, address + size - 1)) return false;
  __builtin_memcpy(buffer, (const void *)address, size);
  return true;
}

// An allocation has no column for its task.
WALKER void fetch_task_name(UNUSED struct task_walk *walk, UNUSED char *name, UNUSED uint64_t address) {}

// `held` comes after the walk's entries, which are sent from the last, since those change least.
static void send_changes(struct swift_room *room, struct held_contexts held, bool is_known) {
  uint32_t walked = room->walk.count;
  uint32_t count = walked ? walked + 1 : 0;
  const struct shark_swift_entry holding = {SHARK_SWIFT_HELD, held.in_frame, held.in_register};
  uint32_t kept = 0;
  for (; is_known && kept < count && kept < room->known_count; kept++) {
    const struct shark_swift_entry *entry = kept < walked ? &room->tasks.entries[walked - 1 - kept] : &holding;
    if (memcmp(entry, &room->known[kept], sizeof *entry) != 0) break;
  }
  if (is_known && kept == count && kept == room->known_count) return;
  uint64_t index;
  if (!claim(kept < count ? count - kept : 1, &index)) return;
  if (kept == count) fill(index, SHARK_HEAP_TASK_ENTRY, kept, SHARK_HEAP_NO_ENTRY, 0, 0);
  for (; kept < count; kept++) {
    struct shark_swift_entry entry = kept < walked ? room->tasks.entries[walked - 1 - kept] : holding;
    fill(index++, SHARK_HEAP_TASK_ENTRY, kept, entry.address, entry.first, entry.second);
    room->known[kept] = entry;
  }
  room->known_count = count;
}

void send_swift_tasks(const struct frame *own) {
  if (!current_task || !process->ring) return;
  // The loader allocates while it changes the thread's table of thread-local blocks.
  void *task = is_in_loader(own->return_address) ? NULL : current_task();
  if (!self.swift) self.swift = map_memory(sizeof *self.swift);
  struct swift_room *room = self.swift;
  if (!room) return;
  uint64_t epoch = LOAD(process->ring->epoch);
  bool is_known = room->identity == process->identity && room->epoch == epoch;
  room->identity = process->identity;
  room->epoch = epoch;
  memset(room->pages, 0, sizeof room->pages);
  enum step step = begin_tasks(&room->walk, &room->tasks, (uintptr_t)task);
  while (step == GO_ON) step = task_step(&room->walk, &room->tasks);
  send_changes(room, task && self.stacks ? find_held_contexts() : (struct held_contexts){0}, is_known);
}

void drop_swift_room(void) {
  if (self.swift) unmap_memory(self.swift, sizeof *self.swift);
  self.swift = NULL;
}
