// Reads a thread's Swift tasks in the kernel.
#ifndef SHARK_KERNEL_SWIFT_H
#define SHARK_KERNEL_SWIFT_H

#include "../swift/walker.h"
#include "common.h"

struct task_room {
  struct task_walk walk;
  bool is_busy;
  struct shark_reading chain;
  struct shark_swift_tasks tasks;
};

// The recorder writes it.
MAP(swift_runtimes, BPF_MAP_TYPE_LRU_HASH, struct shark_address_space, struct shark_swift_runtime, MOST_SPACES);
MAP(task_rooms, BPF_MAP_TYPE_PERCPU_ARRAY, __u32, struct task_room, ROOM_COUNT);

WALKER bool fetch_for_task(struct task_walk *walk, void *buffer, uint64_t address, uint32_t size) {
  (void)walk;
  return bpf_probe_read_user(buffer, size, (const void *)address) == 0;
}

WALKER void fetch_task_name(struct task_walk *walk, char *name, uint64_t address) {
  (void)walk;
  bpf_probe_read_user_str(name, SHARK_SWIFT_NAME_BYTES, (const void *)address);
}

static long seek_name(__u32 count, struct task_room **room) {
  (void)count;
  return name_step(&(*room)->walk, &(*room)->tasks) != GO_ON;
}

static long follow_tasks(__u32 count, struct task_room **room) {
  (void)count;
  return task_step(&(*room)->walk, &(*room)->tasks) != GO_ON;
}

WALKER void read_swift(struct task_struct *thread, const struct shark_address_space *space, __u32 index, __u32 flags) {
  struct shark_swift_runtime *runtime = bpf_map_lookup_elem(&swift_runtimes, space);
  if (!runtime) return;
  struct task_room *room = element(&task_rooms, index);
  if (!room || room->is_busy) return;
  room->is_busy = true;
  uint64_t task = task_of_thread(&room->walk, runtime, thread_pointer_of(thread));
  if (begin_tasks(&room->walk, &room->tasks, task) == GO_ON && has_slabs(&room->walk, runtime)) {
    if (room->walk.record) bpf_loop(MOST_RECORDS, seek_name, &room, 0);
    bpf_loop(SHARK_SWIFT_MOST_ENTRIES, follow_tasks, &room, 0);
  }
  __u64 count = masked(room->walk.count, 0xFFFF);
  if (count <= SHARK_SWIFT_MOST_ENTRIES) {
    room->chain.record = SHARK_SWIFT_TASKS_RECORD;
    __u64 size = sizeof room->chain + (count ? SHARK_SWIFT_NAME_BYTES + count * sizeof(struct shark_swift_entry) : 0);
    send_stamped(&room->chain, size, thread, flags, index);
  }
  room->is_busy = false;
}

#endif
