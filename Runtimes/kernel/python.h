// Reads a thread's Python frames in the kernel.
#ifndef SHARK_KERNEL_PYTHON_H
#define SHARK_KERNEL_PYTHON_H

// It comes first, since the walker asks it for the architecture.
#include "common.h"

#include "../python/walker.h"

enum { DESCRIBED_SLOTS = 1 << 15, STATE_SLOTS = 1 << 12 };

struct room {
  struct walk walk;
  __u32 index;
  __u32 step;
  bool is_busy;
};

// The recorder writes these two.
MAP(interpreters, BPF_MAP_TYPE_LRU_HASH, struct shark_address_space, struct shark_python_interpreter, MOST_SPACES);
MAP(salts, BPF_MAP_TYPE_ARRAY, __u32, __u64, 1);

MAP(rooms, BPF_MAP_TYPE_PERCPU_ARRAY, __u32, struct room, ROOM_COUNT);
MAP(descriptions, BPF_MAP_TYPE_PERCPU_ARRAY, __u32, struct description, ROOM_COUNT);
// Caches, in which a newcomer takes the slot: the identities that the recorder has, and each thread's PyThreadState.
MAP(described, BPF_MAP_TYPE_ARRAY, __u32, __u64, DESCRIBED_SLOTS);
MAP(states, BPF_MAP_TYPE_ARRAY, __u32, __u64, STATE_SLOTS);

WALKER bool fetch(struct walk *walk, void *buffer, uint64_t address, uint32_t size) {
  (void)walk;
  return bpf_probe_read_user(buffer, size, (const void *)address) == 0;
}

// A global function, which the verifier checks once and not on each path to it.
__attribute__((noinline)) int send_code(__u32 index) {
  struct room *room = element(&rooms, index);
  struct description *description = element(&descriptions, index);
  if (!room || !description) return false;
  __u64 size = masked(describe_code(&room->walk, description), 0xFFFF);
  if (!size || size > sizeof *description) return false;
  if (!send(description, size)) {
    bool *has_lost = element(&losses, index);
    if (has_lost) *has_lost = true;
    return false;
  }
  // A line table that is not in memory now may be later.
  __u64 *slot = element(&described, room->walk.identity % DESCRIBED_SLOTS);
  if (slot && (description->code.line_table_bytes || room->walk.layout.minor <= 9)) *slot = room->walk.identity;
  return true;
}

WALKER bool meet_code(struct walk *walk) {
  __u64 *slot = element(&described, walk->identity % DESCRIBED_SLOTS);
  return slot && (*slot == walk->identity || send_code(((struct room *)walk)->index));
}

static long search_on(__u32 count, struct room **room) {
  (void)count;
  enum step step = search_step(&(*room)->walk);
  (*room)->step = step;
  return step != GO_ON;
}

static long follow_chain(__u32 count, struct room **room) {
  (void)count;
  enum step step = chain_step(&(*room)->walk);
  (*room)->step = step;
  return step != GO_ON;
}

// `state` is the thread's slot in that cache.
WALKER bool walk_thread(struct room *room, __u64 runtime, __u64 *state) {
  room->step = DONE;
  if (!begin_search(&room->walk, runtime, *state)) bpf_loop(SHARK_PYTHON_MOST_THREADS, search_on, &room, 0);
  if (room->step == DONE) bpf_loop(MOST_CHAIN_STEPS, follow_chain, &room, 0);
  *state = room->step == DONE ? room->walk.state : 0;
  return room->step == DONE;
}

WALKER void send_chain(struct room *room, struct task_struct *task, __u32 flags) {
  struct shark_reading *chain = &room->walk.chain;
  chain->record = SHARK_PYTHON_CHAIN_RECORD;
  if (flags & SHARK_READING_IS_BROKEN) chain->link_count = 0;
  __u64 count = masked(chain->link_count, 0xFFFF);
  if (count > SHARK_PYTHON_MOST_LINKS) return;
  send_stamped(chain, sizeof *chain + count * sizeof(struct shark_python_link), task, flags, room->index);
}

// Returns whether the process has an interpreter.
WALKER bool read_python(struct task_struct *task, const struct shark_address_space *space, __u32 index, __u32 flags) {
  struct shark_python_interpreter *interpreter = bpf_map_lookup_elem(&interpreters, space);
  if (!interpreter) return false;

  __u64 ids = bpf_get_current_pid_tgid();
  struct room *room = element(&rooms, index);
  __u64 *salt = element(&salts, 0);
  __u64 *state = element(&states, ids % STATE_SLOTS);
  if (!room || !salt || !state || room->is_busy) return true;
  room->is_busy = true;
  room->index = index;
  room->walk.layout = interpreter->layout;
  room->walk.salt = mixed(mixed(*salt, ids >> 32), space->stack_start);
  room->walk.thread_pointer = thread_pointer_of(task);
  room->walk.tid = (__u32)ids;
  if (!walk_thread(room, interpreter->runtime, state)) flags |= SHARK_READING_IS_BROKEN;
  send_chain(room, task, flags);
  room->is_busy = false;
  return true;
}

#endif
