// Names the descriptors and paths of a system trace's calls. It runs just after the trace's own event, and writes into the same
// ring. A descriptor is described only when it is another than the thread last heard of, so most calls cost one lookup.
#include "descriptors.h"

enum { REMEMBERED_DESCRIPTORS = 1 << 16, REMEMBERED_CALLS = 1 << 12, LONGEST_ADDRESS = 128 };

struct thread_descriptor {
  __u32 thread;
  int descriptor;
};

MAP(settings, BPF_MAP_TYPE_ARRAY, __u32, struct shark_name_settings, 1);
MAP(plans, BPF_MAP_TYPE_ARRAY, __u32, struct shark_call_plan, SHARK_MOST_CALLS);
MAP(described, BPF_MAP_TYPE_LRU_HASH, struct thread_descriptor, __u64, REMEMBERED_DESCRIPTORS);
// The threads whose call has an argument in a page that the kernel had not yet brought in.
MAP(unread, BPF_MAP_TYPE_LRU_HASH, __u32, __u32, REMEMBERED_CALLS);
// libbpf gives it an entry for each CPU.
MAP(outputs, BPF_MAP_TYPE_PERF_EVENT_ARRAY, __u32, __u32, 0);

static __always_inline __u32 current_thread(void) { return (__u32)bpf_get_current_pid_tgid(); }

// It runs for every process of the machine. The target's tasks have inherited the trace's events, and the recorder drops the
// records of any other that has some.
static __always_inline bool is_wanted(void) {
  struct shark_name_settings *given = element(&settings, 0);
  if (!given) return false;
  if (given->sees_all_tasks) return true;
  struct task_struct *task = bpf_get_current_task_btf();
  struct task_struct___two_contexts *older = (void *)task;
  if (bpf_core_field_exists(older->perf_event_ctxp)) return BPF_CORE_READ(older, perf_event_ctxp[1]) != NULL;
  return BPF_CORE_READ(task, perf_event_ctxp) != NULL;
}

static __always_inline bool send(void *context, struct name_room *room, __u32 argument) {
  __u64 length = room->name.length;
  if (length > sizeof room->text) return false;
  room->name.argument = argument;
  return bpf_perf_event_output(context, &outputs, BPF_F_CURRENT_CPU, room, sizeof room->name + length) == 0;
}

static __noinline void name_descriptor(void *context, int descriptor, __u32 argument) {
  struct name_room *room = element(&rooms, 0);
  struct shark_name_settings *given = element(&settings, 0);
  if (!room || !given) return;
  struct task_struct *task = bpf_get_current_task_btf();
  // A later thread may have the same ID.
  __u64 owner = mix(mix(0, task->start_time), given->generation);
  __u64 hash = mix(owner, look_at_descriptor(room, task, descriptor));
  struct thread_descriptor key = {current_thread(), descriptor};
  __u64 *known = bpf_map_lookup_elem(&described, &key);
  if (known && *known == hash && argument != SHARK_NAME_OF_RESULT) return;
  finish_description(room, task);
  if (send(context, room, argument)) {
    bpf_map_update_elem(&described, &key, &hash, BPF_ANY);
  } else {
    bpf_map_delete_elem(&described, &key);
  }
}

static __always_inline struct name_room *begin_text(__u32 kind) {
  struct name_room *room = element(&rooms, 0);
  if (!room) return NULL;
  __builtin_memset(&room->name, 0, sizeof room->name);
  room->name.kind = kind;
  return room;
}

// Returns whether it could be read. `size` is that of a socket's address.
static __noinline bool name_memory(void *context, __u32 role, const void *address, __u64 size, __u32 argument) {
  struct name_room *room = begin_text(role == SHARK_PATH_ARGUMENT ? SHARK_NAME_PATH : SHARK_NAME_ADDRESS);
  if (!room) return true;
  if (role == SHARK_PATH_ARGUMENT) {
    long length = bpf_probe_read_user_str(room->text, LONGEST_PATH, address);
    if (length <= 0) return false;
    room->name.length = length - 1;
  } else {
    if (size > LONGEST_ADDRESS || bpf_probe_read_user(room->text, size, address) != 0) return false;
    room->name.length = size;
  }
  send(context, room, argument);
  return true;
}

static __always_inline struct pt_regs *user_registers(void) {
  return (struct pt_regs *)bpf_task_pt_regs(bpf_get_current_task_btf());
}

static __always_inline __u32 call_number(void) {
  struct pt_regs *registers = user_registers();
  return IS_ARM64 ? (__u32)BPF_CORE_READ((struct pt_regs___arm64 *)registers, syscallno) : registers->orig_ax;
}

static __always_inline void read_arguments(__u64 *values) {
  struct pt_regs *registers = user_registers();
  if (IS_ARM64) {
    struct pt_regs___arm64 *own = (void *)registers;
    bpf_core_read(values, SHARK_NAMED_ARGUMENTS * sizeof *values, &own->regs);
    // The result takes the place of the first.
    values[0] = BPF_CORE_READ(own, orig_x0);
    return;
  }
  values[0] = registers->di;
  values[1] = registers->si;
  values[2] = registers->dx;
  values[3] = registers->r10;
  values[4] = registers->r8;
}

// Returns whether all could be read.
static __always_inline bool name_arguments(void *context, const struct shark_call_plan *plan, bool has_returned) {
  __u64 values[SHARK_NAMED_ARGUMENTS + 1] = {0};
  read_arguments(values);
  bool has_read_all = true;
#pragma unroll
  for (__u32 index = 0; index < SHARK_NAMED_ARGUMENTS; index++) {
    __u32 role = plan->roles[index];
    int descriptor = (int)values[index];
    if (role == SHARK_PATH_ARGUMENT && index == 0 && !has_returned) name_descriptor(context, WORKING_FOLDER, index);
    if (role == SHARK_PATH_ARGUMENT || role == SHARK_ADDRESS_ARGUMENT) {
      has_read_all &= name_memory(context, role, (const void *)values[index], (__u32)values[index + 1], index);
    } else if (role != SHARK_PLAIN_ARGUMENT && !has_returned) {
      if (descriptor >= 0 || (role == SHARK_FOLDER_ARGUMENT && descriptor == WORKING_FOLDER)) {
        name_descriptor(context, descriptor, index);
      }
    }
  }
  return has_read_all;
}

// A path is read now for a call that blocks or never returns, and again as the call returns if its page was untouched.
SEC("raw_tracepoint") int on_entry(struct bpf_raw_tracepoint_args *context) {
  const struct shark_call_plan *plan = element(&plans, context->args[1]);
  if (!plan || !plan->has_roles || !is_wanted() || name_arguments(context, plan, false)) return 0;
  __u32 thread = current_thread();
  bpf_map_update_elem(&unread, &thread, &thread, BPF_ANY);
  return 0;
}

SEC("raw_tracepoint") int on_exit(struct bpf_raw_tracepoint_args *context) {
  const struct shark_call_plan *plan = element(&plans, call_number());
  if (!plan || !(plan->has_memory_roles || plan->gives_descriptor) || !is_wanted()) return 0;
  __u32 thread = current_thread();
  if (plan->has_memory_roles && bpf_map_delete_elem(&unread, &thread) == 0) name_arguments(context, plan, true);
  long result = (long)context->args[1];
  if (plan->gives_descriptor && result >= 0) name_descriptor(context, (int)result, SHARK_NAME_OF_RESULT);
  return 0;
}

// By the time that an exec returns, the memory with its path is gone.
SEC("raw_tracepoint") int on_exec(struct bpf_raw_tracepoint_args *context) {
  struct name_room *room = is_wanted() ? begin_text(SHARK_NAME_PATH) : NULL;
  if (!room) return 0;
  struct linux_binprm *program = (void *)context->args[2];
  long length = bpf_probe_read_kernel_str(room->text, LONGEST_PATH, BPF_CORE_READ(program, filename));
  if (length <= 0) return 0;
  room->name.length = length - 1;
  send(context, room, SHARK_NAME_OF_PROGRAM);
  return 0;
}
