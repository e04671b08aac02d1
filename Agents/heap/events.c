#include "events.h"

#include <errno.h>

#include "python.h"
#include "recorder.h"
#include "ring.h"
#include "sampling.h"
#include "stacks.h"
#include "state.h"
#include "swift.h"
#include "system.h"
#include "threads.h"

// `marks` go into the detail, beside the depth.
static void send_block(unsigned kind, uint32_t marks, void *block, size_t size) {
  int depth = self.stacks ? self.stacks->trail.depth : 0;
  uint64_t epoch = process->ring ? LOAD(process->ring->epoch) : 0;
  int kept = epoch == self.epoch ? self.known_depth : 0;
  unsigned frame_slots = (unsigned)(depth - kept + SLOT_WORDS - 1) / SLOT_WORDS;
  uint64_t time = now();
  uint64_t index;
  if (!claim(frame_slots + 1, &index)) return;
  for (; kept < depth; kept += SLOT_WORDS) {
    int count = depth - kept < SLOT_WORDS ? depth - kept : SLOT_WORDS;
    uint32_t detail = (uint32_t)(kept << SHARK_HEAP_KEPT_SHIFT | count);
    const struct footprint *frames = self.stacks->trail.frames + kept;
    fill(index++, SHARK_HEAP_FRAMES, detail, frames[0].return_address, count > 1 ? frames[1].return_address : 0,
         count > 2 ? frames[2].return_address : 0);
  }
  fill(index, kind, marks | (uint32_t)depth, time, (uintptr_t)block, size);
  self.known_depth = depth;
  self.epoch = epoch;
}

static bool is_power_of_two(uint64_t number) { return !(number & (number - 1)); }

static inline __attribute__((always_inline)) void send_with_stack(
    unsigned kind, uint32_t marks, void *block, size_t size, const struct frame *own) {
  int saved = errno;
  self.allocations++;
  // A thread is usually named soon after it starts.
  if (is_power_of_two(self.allocations)) send_thread_name();
  if (!self.stacks) self.stacks = map_memory(sizeof *self.stacks);
  int unchanged = self.stacks ? unwind(own) : 0;
  if (self.known_depth > unchanged) self.known_depth = unchanged;
  send_python_frames();
  send_swift_tasks(own);
  send_block(kind, marks, block, size);
  if (self.has_ended) drop_stacks();
  errno = saved;
}

void note_allocation(void *block, size_t size, const struct frame *own) {
  if (!block) return;
  self.latest_block = block;
  follow_loader(own);
  if (sample_bytes) {
    if (!is_chosen(size)) return;
    int saved = errno;
    remember_sampled(block);
    errno = saved;
  }
  send_with_stack(SHARK_HEAP_ALLOCATE, 0, block, size, own);
}

void note_mapping(void *start, size_t size, uint32_t backing, const struct frame *own) {
  follow_loader(own);
  send_with_stack(SHARK_HEAP_MAP, backing << SHARK_HEAP_BACKING_SHIFT, start, size, own);
}

void note_unmapping(void *start, size_t size, uint32_t detail) {
  int saved = errno;
  uint64_t time = now();
  uint64_t index;
  if (claim(1, &index)) fill(index, SHARK_HEAP_UNMAP, detail, time, (uintptr_t)start, size);
  errno = saved;
}

void *note_resize(void *old, size_t size, const struct frame *own, void *(*resize)(void *, void *, size_t), void *context) {
  bool is_known = old && note_release(SHARK_HEAP_RESIZING, old, own);
  void *block = resize(context, old, size);
  // With a size of zero, no block means that the old one was freed.
  bool has_failed = !block && size;
  if (is_known && has_failed && sample_bytes) remember_sampled(old);
  if (is_known) send_event(SHARK_HEAP_RESIZED, has_failed, NULL);
  note_allocation(block, size, own);
  return block;
}

bool note_release(unsigned kind, void *block, const struct frame *own) {
  follow_loader(own);
  bool is_latest = block == self.latest_block;
  if (is_latest) self.latest_block = NULL;
  if (sample_bytes && !forget_sampled(block)) return false;
  send_event(kind, is_latest, block);
  return true;
}

void note_runtime_buffer(void *block) {
  if (!sample_bytes || forget_sampled(block)) send_event(SHARK_HEAP_RELEASE, SHARK_HEAP_RUNTIME_BUFFER, block);
}
