// Unwinds the calling thread. libunwind is asked about a return address once, and its answer is kept as a few bits. Its
// own cache takes twice as long a frame, and cannot be emptied when a library is unloaded.
#define _GNU_SOURCE
#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent.h"

enum { BUCKETS = 1 << 15, WIDTH = 4 };

// The bucket and the tag together make the address. An entry is one word, so threads share them without a lock.
static union entry {
  uint64_t bits;
  struct { struct rule rule; uint32_t tag; };
} rules[BUCKETS][WIDTH];

bool try_page(uintptr_t page) {
  // The kernel reads the mask before it finds the operation invalid, and so changes nothing.
  if (!page || syscall(SYS_rt_sigprocmask, -1, page << 12, NULL, 8L) == 0 || errno != EINVAL) return false;
  self.readable[page % READABLE_PAGES] = page;
  return true;
}

__attribute__((noinline)) static struct rule learn(uintptr_t address, union entry *place) {
  announce_code(address - 1);
  union entry entry = {.rule = ask_for_rule(address), .tag = (uint32_t)(address / BUCKETS)};
  if (entry.rule.kind != UNKNOWN) STORE(place->bits, entry.bits);
  return entry.rule;
}

static struct rule rule_at(uintptr_t address) {
  if (address >> 47) return (struct rule){.kind = UNKNOWN};
  union entry *bucket = rules[(address ^ address / BUCKETS) % BUCKETS];
  for (int place = 0; place < WIDTH; place++) {
    union entry entry = {.bits = LOAD(bucket[place].bits)};
    if (!entry.bits) return learn(address, bucket + place);
    if (entry.tag == address / BUCKETS) return entry.rule;
  }
  return learn(address, bucket + self.allocations % WIDTH);
}

// The loader allocates whenever it loads, and frees whenever it unloads.
static void follow_loader(bool is_caller) {
  STORE(process->loader_was_active, is_caller);
  if (!refresh_objects()) return;
  flush_unwinder();
  if (__atomic_exchange_n(&was_code_replaced, false, __ATOMIC_ACQ_REL)) memset(rules, 0, sizeof rules);
  send_maps();
}

static int walk_and_announce(uintptr_t *frames, int known_depth) {
  uintptr_t caller = frames[0];
  int depth = walk_slowly(frames, caller);
  for (int frame = 0; frame < depth; frame++) announce_code(frames[frame] - 1);
  frames[0] = caller;
  return depth ? depth : known_depth;
}

int unwind(uintptr_t *frames, const struct frame *own) {
  uintptr_t address = own->return_address, stack = (uintptr_t)(own + 1), base = own->base, looked_up = 0;
  bool is_of_loader = is_in_loader(address);
  if (is_of_loader || LOAD(process->loader_was_active)) follow_loader(is_of_loader);
  if (!is_of_loader) prepare_unwinding();
  struct rule rule = {.kind = UNKNOWN};
  int depth = 0;
  while (address && depth < SHARK_HEAP_DEEPEST) {
    frames[depth++] = address;
    if (address != looked_up) rule = rule_at(looked_up = address);
    // Where the caller's stack pointer was, and where its rbp is kept.
    uintptr_t top = base + 16, saved = base;
    if (rule.kind == FROM_STACK) {
      top = stack + 8 * (uintptr_t)rule.words;
      saved = rule.saved ? top - 8 * (uintptr_t)rule.saved : 0;
    } else if (rule.kind == REALIGNED) {
      uintptr_t place = base - 8 * (uintptr_t)rule.words;
      top = place % 8 == 0 && is_readable(place) ? *(uintptr_t *)place : 0;
    } else if (rule.kind == INTRICATE) {
      return walk_and_announce(frames, depth);
    } else if (rule.kind != FROM_BASE && (rule.kind != UNDESCRIBED || base - stack > 1 << 16)) {
      break;
    }
    if (top <= stack || (top | saved) % 8 || !is_readable(top - 8) || (saved && !is_readable(saved))) break;
    if (saved) base = *(uintptr_t *)saved;
    address = ((uintptr_t *)top)[-1];
    stack = top;
  }
  return depth;
}
