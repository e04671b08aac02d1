// libunwind is asked about a return address once, and its answer is kept as a few bits. Its own cache takes twice as
// long a frame, and cannot be emptied when a library is unloaded.
#define _GNU_SOURCE
#include "stacks.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "objects.h"
#include "region_table.h"
#include "regions.h"
#include "state.h"
#include "unwinder.h"

enum { BUCKETS = 1 << 15, WIDTH = 4 };

// The bucket and the tag together make the address. An entry is one word, so threads share them without a lock.
static union entry {
  uint64_t bits;
  struct {
    struct rule rule;
    uint32_t tag;
  };
} rules[BUCKETS][WIDTH];

static uint32_t tag_of(uintptr_t address) { return (uint32_t)(address / INSTRUCTION_ALIGNMENT / BUCKETS); }

// No signal is handled meanwhile: a collector's handler would take the spare stack for the thread's own.
static void call_on_spare_stack(void (*job)(void *), void *context) {
  uint64_t all = UINT64_MAX;
  uint64_t mask;
  syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &mask, sizeof mask);
  call_on_stack(context, job, self.stacks->spare + sizeof self.stacks->spare);
  syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
}

static void drop_stale_rules(void) {
  if (take_code_replacement()) memset(rules, 0, sizeof rules);
}

struct lesson {
  uintptr_t address;
  struct rule rule;
};

static void ask(void *context) {
  struct lesson *lesson = context;
  announce_code(lesson->address - 1);
  drop_stale_rules();
  lesson->rule = ask_for_rule(lesson->address);
}

NOINLINE static struct rule learn(uintptr_t address, union entry *place) {
  struct lesson lesson = {.address = address};
  call_on_spare_stack(ask, &lesson);
  union entry entry = {.rule = lesson.rule, .tag = tag_of(address)};
  if (entry.rule.kind != UNKNOWN) STORE(place->bits, entry.bits);
  return entry.rule;
}

static struct rule rule_at(uintptr_t address) {
  if (address >> USER_ADDRESS_BITS) return (struct rule){.kind = UNKNOWN};
  uint32_t tag = tag_of(address);
  union entry *bucket = rules[(address / INSTRUCTION_ALIGNMENT ^ tag) % BUCKETS];
  for (int place = 0; place < WIDTH; place++) {
    union entry entry = {.bits = LOAD(bucket[place].bits)};
    if (!entry.bits) return learn(address, bucket + place);
    if (entry.tag == tag) return entry.rule;
  }
  return learn(address, bucket + self.allocations % WIDTH);
}

NOINLINE static void catch_up_with_loader(void) {
  int saved = errno;
  if (refresh_objects()) flush_unwinder();
  drop_stale_rules();
  errno = saved;
}

// The loader allocates after it has listed an object, and frees after it has dropped one. Only then is its lock taken: it
// needs that itself, so the agent adds no order of locks that the program did not have.
void follow_loader(const struct frame *own) {
  if (is_in_loader(own->return_address) && is_loader_at_work()) catch_up_with_loader();
}

#ifdef WALKS_SLOWLY
struct walk {
  uintptr_t *frames;
  int depth;
};

static void walk_and_announce(void *context) {
  struct walk *walk = context;
  uintptr_t caller = walk->frames[0];
  int depth = walk_slowly(walk->frames, caller);
  for (int frame = 0; frame < depth; frame++) announce_code(walk->frames[frame] - 1);
  walk->frames[0] = caller;
  if (depth) walk->depth = depth;
}
#endif

int unwind(uintptr_t *frames, const struct frame *own) {
  struct position position = position_of_caller(own);
  if (!is_in_loader(position.address)) prepare_unwinding();
  struct rule rule = {.kind = UNKNOWN};
  uintptr_t looked_up = 0;
  int depth = 0;
  while (position.address && depth < SHARK_HEAP_DEEPEST) {
    frames[depth++] = position.address;
    // A recursion repeats its return address.
    if (position.address != looked_up) {
      looked_up = position.address;
      rule = rule_at(looked_up);
      // A handler returns to the very start of a function, which no call precedes.
      if (rule.kind == SIGNAL) frames[depth - 1] += INSTRUCTION_ALIGNMENT;
    }
    if (!step_out(&position, rule)) break;
  }
#ifdef WALKS_SLOWLY
  if (rule.kind == INTRICATE) {
    struct walk walk = {.frames = frames, .depth = depth};
    call_on_spare_stack(walk_and_announce, &walk);
    return walk.depth;
  }
#endif
  return depth;
}

NOINLINE struct held_contexts find_held_contexts(void) {
  uintptr_t in_register;
  struct position position = own_position(&in_register);
  for (int depth = 0; depth < SHARK_HEAP_DEEPEST; depth++) {
    struct rule rule = rule_at(position.address);
    struct position callee = position;
    if (!step_out(&position, rule)) break;
    if (follows_async_call(position.address)) {
      return (struct held_contexts){rule.kind == FROM_BASE ? word_or_zero(callee.base - WORD) : 0, in_register};
    }
    in_register = context_of_caller(callee, position, rule, in_register);
  }
  return (struct held_contexts){0};
}
