// Decides which allocations to report, and reports them and the life of each thread.
#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent.h"

__thread struct thread self;
static pthread_key_t ending;
static bool has_key;

// The blocks that were sampled, so that the release of any other need not be sent. A bucket is a cache line.
enum { BUCKETS = 1 << 16, WIDTH = 8 };
static void *sampled[BUCKETS][WIDTH];
static bool has_overflowed;

// Replaces `old` with `new` in the block's bucket, if it is there.
static bool exchange_sampled(void *block, void *old, void *new) {
  void **bucket = sampled[((uintptr_t)block * 0x9E3779B97F4A7C15) >> 48];
  for (int place = 0; place < WIDTH; place++) {
    void *expected = old;
    if (LOAD(bucket[place]) == old &&
        __atomic_compare_exchange_n(&bucket[place], &expected, new, false, __ATOMIC_ACQ_REL, __ATOMIC_RELAXED))
      return true;
  }
  return false;
}

static void remember_sampled(void *block) {
  if (!exchange_sampled(block, NULL, block)) STORE(has_overflowed, true);
}

// Each block has the chance size / sample_bytes, whatever came before it. The generator is SplitMix64.
static bool is_chosen(size_t size) {
  uint64_t value = self.random += 0x9E3779B97F4A7C15;
  value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9;
  value = (value ^ value >> 27) * 0x94D049BB133111EB;
  return (uint64_t)((__uint128_t)(value ^ value >> 31) * sample_bytes >> 64) < (size ? size : 1);
}

static void send_thread_name(void) {
  char name[17] = {0};
  prctl(PR_GET_NAME, name);
  send_text(name, strlen(name));
  send_event(SHARK_HEAP_NOTE, SHARK_HEAP_THREAD_NAME, NULL);
}

static void drop_stacks(void) {
  if (self.stacks) syscall(SYS_munmap, self.stacks, sizeof *self.stacks);
  self.stacks = NULL;
  self.known_depth = 0;
}

static void end_thread(void *unused) {
  (void)unused;
  if (enter()) {
    send_thread_name();
    send_event(SHARK_HEAP_NOTE, SHARK_HEAP_THREAD_END, NULL);
    leave();
  }
  self.has_ended = true;
  drop_stacks();
}

__attribute__((noinline)) static bool join_process(void) {
  int saved = errno;
  bool is_traced = is_connected();
  if (is_traced) {
    if (!has_key) {
      has_key = pthread_key_create(&ending, end_thread) == 0;
      refresh_objects();
    }
    self.tid = (uint32_t)gettid();
    self.identity = process->identity;
    self.random = now() * self.tid;
    self.allocations = 0;
    self.known_depth = 0;
    if (has_key) pthread_setspecific(ending, &self);
    send_thread_name();
  }
  errno = saved;
  return is_traced;
}

bool enter(void) {
  enum connection connection = LOAD(process->connection);
  if (self.is_busy || connection == GIVEN_UP) return false;
  self.is_busy = true;
  if ((connection == CONNECTED && self.identity == process->identity) || join_process()) return true;
  leave();
  return false;
}

// Sends only the frames in which the stack differs from the thread's one before.
static void send_allocation(void *block, size_t size, uintptr_t *frames, int depth) {
  uint64_t epoch = process->ring ? LOAD(process->ring->epoch) : 0, index;
  int shared = 0, comparable = epoch != self.epoch ? 0 : depth < self.known_depth ? depth : self.known_depth;
  while (shared < comparable && frames[depth - 1 - shared] == self.known[self.known_depth - 1 - shared]) shared++;
  uint64_t time = now();
  if (!claim((unsigned)(depth - shared + 2) / 3 + 1, &index)) return;
  for (int kept = shared; kept < depth; kept += 3) {
    int count = depth - kept < 3 ? depth - kept : 3;
    uintptr_t *outer = frames + depth - 1 - kept;
    fill(index++, SHARK_HEAP_FRAMES, (uint32_t)(kept << 2 | count), outer[0], count > 1 ? outer[-1] : 0,
         count > 2 ? outer[-2] : 0);
  }
  fill(index, SHARK_HEAP_ALLOCATE, (uint32_t)depth, time, (uintptr_t)block, size);
  self.known = frames;
  self.known_depth = depth;
  self.epoch = epoch;
}

void note_allocation(void *block, size_t size, const struct frame *own) {
  if (!block) return;
  self.latest_block = block;
  follow_loader(own);
  if (sample_bytes && !is_chosen(size)) return;
  int saved = errno;
  if (sample_bytes) remember_sampled(block);
  // A thread is usually named soon after it starts.
  self.allocations++;
  if (!(self.allocations & (self.allocations - 1))) send_thread_name();
  if (!self.stacks) self.stacks = map_memory(sizeof *self.stacks);
  uintptr_t *frames = self.stacks ? self.stacks->frames[self.turn ^= 1] : NULL;
  send_allocation(block, size, frames, frames ? unwind(frames, own) : 0);
  if (self.has_ended) drop_stacks();
  errno = saved;
}

bool note_release(unsigned kind, void *block, const struct frame *own) {
  follow_loader(own);
  bool is_latest = block == self.latest_block;
  if (is_latest) self.latest_block = NULL;
  if (sample_bytes && !exchange_sampled(block, block, NULL) && !LOAD(has_overflowed)) return false;
  send_event(kind, is_latest, block);
  return true;
}

void note_resized(void *block, bool has_failed) {
  if (has_failed && sample_bytes) remember_sampled(block);
  send_event(SHARK_HEAP_RESIZED, has_failed, NULL);
}

// shark.h calls this, since the recorder has no perf events by which to hear it.
EXPORTED void shark_agent_message_(const char *message) {
  if (!enter()) return;
  send_text(message, strlen(message));
  send_event(SHARK_HEAP_NOTE, SHARK_HEAP_MESSAGE, NULL);
  leave();
}

__attribute__((constructor)) static void begin(void) {
  if (!enter()) return;
  int saved = errno;
  prepare_unwinding();
  errno = saved;
  leave();
}

// Tracing goes on after this, since later destructors still free.
__attribute__((destructor)) static void end(void) {
  if (!enter()) return;
  int saved = errno;
  send_thread_name();
  send_file("/proc/self/status", SHARK_HEAP_STATUS);
  send_event(SHARK_HEAP_NOTE, SHARK_HEAP_EXIT, NULL);
  errno = saved;
  leave();
}
