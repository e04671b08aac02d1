// The walker in the kernel. It runs as a sample is taken, and writes the thread's chain into a ring of its own. The
// recorder pairs the two by CPU, time and registers.
#include <linux/bpf.h>
#include <linux/perf_event.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "../walker.h"

// The kernel lets a program read memory only under a licence that is compatible with its own.
char licence[] SEC("license") = "Dual MIT/GPL";

// libbpf finds where the running kernel has these fields.
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct mm_struct {
  unsigned long start_code;
  unsigned long end_code;
  unsigned long start_stack;
};

struct thread_struct {
  unsigned long fsbase;
};

struct task_struct {
  struct mm_struct *mm;
  struct thread_struct thread;
};

struct pt_regs {
  unsigned long ip;
  unsigned long sp;
};

struct perf_sample_data {
  __u64 sample_flags;
};

struct bpf_perf_event_data_kern {
  struct perf_sample_data *data;
};
#pragma clang attribute pop

// A sample can interrupt the program of a tracepoint, so each has its own room.
enum { ROOM_OF_SAMPLES, ROOM_OF_TRACEPOINTS, ROOM_COUNT };
enum { MOST_SPACES = 4096, DESCRIBED_SLOTS = 1 << 15, STATE_SLOTS = 1 << 12 };

struct room {
  struct walk walk;
  __u32 index;
  __u32 step;
  bool is_busy;
  bool has_lost;
};

// The kernel knows these by their sizes alone.
#define MAP(name, kind, key, value, count) \
  struct { \
    __uint(type, kind); \
    __uint(key_size, sizeof(key)); \
    __uint(value_size, sizeof(value)); \
    __uint(max_entries, count); \
  } name SEC(".maps")

// The recorder writes these two.
MAP(interpreters, BPF_MAP_TYPE_LRU_HASH, struct shark_python_space, struct shark_python_interpreter, MOST_SPACES);
MAP(salts, BPF_MAP_TYPE_ARRAY, __u32, __u64, 1);

MAP(rooms, BPF_MAP_TYPE_PERCPU_ARRAY, __u32, struct room, ROOM_COUNT);
MAP(descriptions, BPF_MAP_TYPE_PERCPU_ARRAY, __u32, struct description, ROOM_COUNT);
// Caches, in which a newcomer takes the slot: the identities that the recorder has, and each thread's PyThreadState.
MAP(described, BPF_MAP_TYPE_ARRAY, __u32, __u64, DESCRIBED_SLOTS);
MAP(states, BPF_MAP_TYPE_ARRAY, __u32, __u64, STATE_SLOTS);

// The recorder sets its size.
struct {
  __uint(type, BPF_MAP_TYPE_RINGBUF);
} records SEC(".maps");

WALKER void *element(void *map, __u32 index) { return bpf_map_lookup_elem(map, &index); }

// The recorder looks at the ring whenever it has samples, so it needs no waking.
WALKER bool send(void *record, __u64 size) { return bpf_ringbuf_output(&records, record, size, BPF_RB_NO_WAKEUP) == 0; }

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
    room->has_lost = true;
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

// The chain is stamped last, so that it follows the sample of any interrupt that came during the walk.
WALKER void send_chain(struct room *room, struct task_struct *task, __u32 flags) {
  struct pt_regs *registers = (struct pt_regs *)bpf_task_pt_regs(task);
  struct shark_python_chain *chain = &room->walk.chain;
  chain->record = SHARK_PYTHON_CHAIN_RECORD;
  chain->flags = flags | (room->has_lost ? SHARK_PYTHON_FOLLOWS_LOSS : 0);
  chain->cpu = bpf_get_smp_processor_id();
  chain->program_counter = registers->ip;
  chain->stack_pointer = registers->sp;
  if (flags & SHARK_PYTHON_IS_BROKEN) chain->link_count = 0;
  __u64 count = masked(chain->link_count, 0xFFFF);
  if (count > SHARK_PYTHON_MOST_LINKS) return;
  chain->time = bpf_ktime_get_ns();
  room->has_lost = !send(chain, sizeof *chain + count * sizeof(struct shark_python_link));
}

// On a tracepoint it runs for every process of the machine, so the first thing is to leave those that are not the target's.
WALKER void read_thread(__u32 index, __u32 flags) {
  struct task_struct *task = bpf_get_current_task_btf();
  struct mm_struct *memory = task->mm;
  if (!memory) return;
  struct shark_python_space space = {memory->start_code, memory->end_code, memory->start_stack};
  struct shark_python_interpreter *interpreter = bpf_map_lookup_elem(&interpreters, &space);
  if (!interpreter) return;

  __u64 ids = bpf_get_current_pid_tgid();
  struct room *room = element(&rooms, index);
  __u64 *salt = element(&salts, 0);
  __u64 *state = element(&states, ids % STATE_SLOTS);
  if (!room || !salt || !state || room->is_busy) return;
  room->is_busy = true;
  room->index = index;
  room->walk.layout = interpreter->layout;
  room->walk.salt = mixed(mixed(*salt, ids >> 32), space.stack_start);
  room->walk.thread_pointer = task->thread.fsbase;
  if (!walk_thread(room, interpreter->runtime, state)) flags |= SHARK_PYTHON_IS_BROKEN;
  send_chain(room, task, flags);
  room->is_busy = false;
}

// Since Linux 6.3, the kernel fills in a sample before it runs the program.
WALKER bool is_stamped(void *context) {
  struct perf_sample_data *data = BPF_CORE_READ((struct bpf_perf_event_data_kern *)context, data);
  return bpf_core_field_exists(data->sample_flags) && (BPF_CORE_READ(data, sample_flags) & PERF_SAMPLE_TIME);
}

// Any other result would drop the sample.
SEC("perf_event") int on_sample(void *context) {
  read_thread(ROOM_OF_SAMPLES, is_stamped(context) ? SHARK_PYTHON_FOLLOWS_SAMPLE : 0);
  return 1;
}

// A raw tracepoint's program has no say in what perf's events record. It is attached after those, and so runs after them.
SEC("raw_tracepoint") int on_tracepoint(void *context) {
  (void)context;
  read_thread(ROOM_OF_TRACEPOINTS, SHARK_PYTHON_FOLLOWS_SAMPLE);
  return 0;
}
