// What the kernel's walkers share: the kernel's own types, and the ring.
#ifndef SHARK_KERNEL_COMMON_H
#define SHARK_KERNEL_COMMON_H

#include <linux/perf_event.h>
#include <stdbool.h>

#include "maps.h"

#include "../records/records.h"
#include "../steps.h"

// libbpf finds where the running kernel has these fields.
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct mm_struct {
  unsigned long start_code;
  unsigned long end_code;
  unsigned long start_stack;
};

struct thread_struct {
  unsigned long fsbase;
  struct {
    unsigned long tp_value;
  } uw;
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
enum { MOST_SPACES = 4096 };

// Whether the latest record found no room in the ring.
MAP(losses, BPF_MAP_TYPE_PERCPU_ARRAY, __u32, bool, ROOM_COUNT);

// The recorder sets its size.
struct {
  __uint(type, BPF_MAP_TYPE_RINGBUF);
} records SEC(".maps");

WALKER __u64 thread_pointer_of(struct task_struct *task) {
  return IS_ARM64 ? BPF_CORE_READ(task, thread.uw.tp_value) : task->thread.fsbase;
}

// The recorder looks at the ring whenever it has samples, so it needs no waking.
WALKER bool send(void *record, __u64 size) { return bpf_ringbuf_output(&records, record, size, BPF_RB_NO_WAKEUP) == 0; }

// Call it last, so that the record follows the sample of any interrupt that came during the walk.
WALKER void send_stamped(struct shark_reading *chain, __u64 size, struct task_struct *task, __u32 flags, __u32 room) {
  bool *has_lost = element(&losses, room);
  if (!has_lost) return;
  struct pt_regs *registers = (struct pt_regs *)bpf_task_pt_regs(task);
  chain->flags = flags | (*has_lost ? SHARK_READING_FOLLOWS_LOSS : 0);
  chain->cpu = bpf_get_smp_processor_id();
  chain->program_counter = IS_ARM64 ? BPF_CORE_READ((struct pt_regs___arm64 *)registers, pc) : registers->ip;
  chain->stack_pointer = registers->sp;
  chain->time = bpf_ktime_get_ns();
  *has_lost = !send(chain, size);
}

#endif
