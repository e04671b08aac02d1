// The walkers in the kernel. They run as a sample is taken, and write what they read into a ring of their own. The
// recorder pairs the two by CPU, time and registers.
#include "python.h"
#include "swift.h"

// On a tracepoint it runs for every process of the machine, so the first thing is to leave those that are not the target's.
WALKER void read_thread(__u32 index, __u32 flags) {
  struct task_struct *task = bpf_get_current_task_btf();
  struct mm_struct *memory = task->mm;
  if (!memory) return;
  struct shark_address_space space = {memory->start_code, memory->end_code, memory->start_stack};
  if (!read_python(task, &space, index, flags)) read_swift(task, &space, index, flags);
}

// Since Linux 6.3, the kernel fills in a sample before it runs the program.
WALKER bool is_stamped(void *context) {
  struct perf_sample_data *data = BPF_CORE_READ((struct bpf_perf_event_data_kern *)context, data);
  return bpf_core_field_exists(data->sample_flags) && (BPF_CORE_READ(data, sample_flags) & PERF_SAMPLE_TIME);
}

// Any other result would drop the sample.
SEC("perf_event") int on_sample(void *context) {
  read_thread(ROOM_OF_SAMPLES, is_stamped(context) ? SHARK_READING_FOLLOWS_SAMPLE : 0);
  return 1;
}

// A raw tracepoint's program has no say in what perf's events record. It is attached after those, and so runs after them.
SEC("raw_tracepoint") int on_tracepoint(void *context) {
  (void)context;
  read_thread(ROOM_OF_TRACEPOINTS, SHARK_READING_FOLLOWS_SAMPLE);
  return 0;
}
