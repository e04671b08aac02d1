// Unwinds the calling thread. libunwind is asked about a return address once, and its answer is kept as a few bits. Its
// own cache takes twice as long a frame, and cannot be emptied when a library is unloaded.
#define _GNU_SOURCE
#include <errno.h>
#include <signal.h>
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

// Calls `job` with the stack pointer at `top`. Its frame pointer lets an unwinder find the way back.
void call_on_stack(void *context, void (*job)(void *), void *top) __attribute__((visibility("hidden")));
__attribute__((naked, used)) void call_on_stack(void *context __attribute__((unused)),
                                                void (*job)(void *) __attribute__((unused)),
                                                void *top __attribute__((unused))) {
  __asm__("push %rbp; .cfi_def_cfa_offset 16; .cfi_offset 6, -16; mov %rsp, %rbp; .cfi_def_cfa_register 6;"
          "mov %rdx, %rsp; call *%rsi; leave; .cfi_def_cfa 7, 8; ret");
}

// No signal is handled meanwhile: a collector's handler would take the spare stack for the thread's own.
static void call_on_spare_stack(void (*job)(void *), void *context) {
  uint64_t all = ~(uint64_t)0, mask;
  syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &mask, sizeof mask);
  call_on_stack(context, job, self.stacks->spare + sizeof self.stacks->spare);
  syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
}

struct lesson {
  uintptr_t address;
  struct rule rule;
};

static void ask(void *context) {
  struct lesson *lesson = context;
  announce_code(lesson->address - 1);
  lesson->rule = ask_for_rule(lesson->address);
}

__attribute__((noinline)) static struct rule learn(uintptr_t address, union entry *place) {
  struct lesson lesson = {.address = address};
  call_on_spare_stack(ask, &lesson);
  union entry entry = {.rule = lesson.rule, .tag = (uint32_t)(address / BUCKETS)};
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

// The loader allocates after it has listed an object, and frees after it has dropped one. Only then is its lock taken: it
// needs that itself, so the agent adds no order of locks that the program did not have.
void follow_loader(const struct frame *own) {
  if (!is_in_loader(own->return_address) || !is_loader_at_work()) return;
  int saved = errno;
  if (refresh_objects()) {
    flush_unwinder();
    if (__atomic_exchange_n(&was_code_replaced, false, __ATOMIC_ACQ_REL)) memset(rules, 0, sizeof rules);
    send_maps();
  }
  errno = saved;
}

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

int unwind(uintptr_t *frames, const struct frame *own) {
  uintptr_t address = own->return_address, stack = (uintptr_t)(own + 1), base = own->base, looked_up = 0;
  if (!is_in_loader(address)) prepare_unwinding();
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
      struct walk walk = {frames, depth};
      call_on_spare_stack(walk_and_announce, &walk);
      return walk.depth;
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
