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
static uint64_t generation;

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
  if (!take_code_replacement()) return;
  memset(rules, 0, sizeof rules);
  ADD(generation, 1);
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
static void walk_and_announce(void *context) {
  struct trail_cursor *cursor = context;
  struct stacks *stacks = self.stacks;
  int depth = walk_slowly(stacks->return_addresses, stacks->trail.fresh[0].return_address);
  if (depth) cursor->fresh_count = 0;
  for (int frame = 0; frame < depth; frame++) {
    announce_code(stacks->return_addresses[frame] - 1);
    add_footprint(&stacks->trail, cursor, stacks->return_addresses[frame], (struct position){0});
  }
}
#endif

int unwind(const struct frame *own) {
  struct position position = position_of_caller(own);
  if (!is_in_loader(position.address)) prepare_unwinding();
  struct trail *trail = &self.stacks->trail;
  uint64_t present = LOAD(generation);
  struct trail_cursor cursor = {.ahead_count = self.stacks->generation == present ? trail->depth : 0};
  self.stacks->generation = present;
  struct rule rule = {.kind = UNKNOWN};
  uintptr_t looked_up = 0;
  while (position.address && cursor.fresh_count < SHARK_HEAP_DEEPEST) {
    if (follow_trail(trail, &cursor, &position)) return finish_trail(trail, cursor.fresh_count, cursor.ahead_count);
    // A recursion repeats its return address.
    if (position.address != looked_up) {
      looked_up = position.address;
      rule = rule_at(looked_up);
    }
    // A handler returns to the very start of a function, which no call precedes.
    uintptr_t return_address = position.address + (rule.kind == SIGNAL ? INSTRUCTION_ALIGNMENT : 0);
    struct footprint *frame = add_footprint(trail, &cursor, return_address, position);
    struct sources sources = {0};
    bool has_caller = step_out(&position, rule, &sources);
    if (has_caller ? rule.kind == FROM_STACK || rule.kind == FROM_BASE : rule.kind == OUTERMOST) vouch_for(frame, sources);
    if (!has_caller) break;
  }
#ifdef WALKS_SLOWLY
  if (rule.kind == INTRICATE) {
    // A copy, so that the loop can keep its own in registers.
    struct trail_cursor slow = cursor;
    call_on_spare_stack(walk_and_announce, &slow);
    return finish_trail(trail, slow.fresh_count, 0);
  }
#endif
  return finish_trail(trail, cursor.fresh_count, 0);
}

NOINLINE struct held_contexts find_held_contexts(void) {
  uintptr_t in_register;
  struct position position = own_position(&in_register);
  for (int depth = 0; depth < SHARK_HEAP_DEEPEST; depth++) {
    struct rule rule = rule_at(position.address);
    struct position callee = position;
    if (!step_out(&position, rule, &(struct sources){0})) break;
    if (follows_async_call(position.address)) {
      return (struct held_contexts){rule.kind == FROM_BASE ? word_or_zero(callee.base - WORD) : 0, in_register};
    }
    in_register = context_of_caller(callee, position, rule, in_register);
  }
  return (struct held_contexts){0};
}
