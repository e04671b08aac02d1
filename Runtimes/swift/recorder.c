// The walker in the recorder, which feeds it the memory of a thread that is not running.
#include "walker.h"

struct fed_walk {
  struct task_walk walk;
  shark_swift_fetch *fetch;
  void *context;
};

WALKER bool fetch_for_task(struct task_walk *walk, void *buffer, uint64_t address, uint32_t size) {
  struct fed_walk *fed = (struct fed_walk *)walk;
  return fed->fetch(fed->context, buffer, address, size);
}

// The runtime pads each allocation, so a piece of this size never reaches past the name's own.
WALKER void fetch_task_name(struct task_walk *walk, char *name, uint64_t address) {
  for (uint32_t done = 0; done < SHARK_SWIFT_NAME_BYTES; done += TASK_ALIGNMENT) {
    if (!fetch_for_task(walk, name + done, address + done, TASK_ALIGNMENT)) name[0] = 0;
    if (!name[0] || __builtin_memchr(name + done, 0, TASK_ALIGNMENT)) break;
  }
  name[SHARK_SWIFT_NAME_BYTES - 1] = 0;
}

uint32_t shark_swift_walk(const struct shark_swift_runtime *runtime, uint64_t thread_pointer, shark_swift_fetch *fetch,
                          void *context, struct shark_swift_tasks *tasks) {
  struct fed_walk fed = {.fetch = fetch, .context = context};
  struct task_walk *walk = &fed.walk;
  enum step step = begin_tasks(walk, tasks, task_of_thread(walk, runtime, thread_pointer));
  if (step != GO_ON || !has_slabs(walk, runtime)) return walk->count;
  for (int count = 0; step == GO_ON && count < MOST_RECORDS; count++) step = name_step(walk, tasks);
  do step = task_step(walk, tasks);
  while (step == GO_ON);
  return walk->count;
}
