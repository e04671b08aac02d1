// Asks libunwind how to unwind, and keeps that library from affecting the program.
#define _GNU_SOURCE
#define UNW_LOCAL_ONLY
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <libunwind.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent.h"

#define QUOTED(name) #name
#define FIND(library, name) (__typeof__(name) *)dlsym(library, QUOTED(name))
// Expands the macro that gives a function its real name first.
#define LOOK_UP(library, name) FIND(library, name)

static struct {
  __typeof__(unw_reg_states_iterate) *list_rows;
  __typeof__(unw_tdep_getcontext) *get_context;
  __typeof__(unw_init_local) *begin;
  __typeof__(unw_step) *step;
  __typeof__(unw_get_reg) *get_register;
  __typeof__(unw_flush_cache) *flush;
  unw_addr_space_t space;
} unwinder;
static bool is_ready;

// How many threads are inside libunwind, and may hold its locks. Threads are spread over cache lines.
enum { STRIPES = 32 };
static struct { _Alignas(64) int count; } inside[STRIPES];

// libunwind's own function checks an address by writing it into a pipe. A program that closes all descriptors would
// then have its own files read and written.
static int access_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int is_write, void *context) {
  (void)space, (void)context;
  if (is_write) *(unw_word_t *)address = *value;
  else if (is_readable(address) && is_readable(address + sizeof *value - 1)) *value = *(unw_word_t *)address;
  else return -UNW_EINVAL;
  return 0;
}

static bool is_anyone_inside(void) {
  for (int stripe = 0; stripe < STRIPES; stripe++)
    if (__atomic_load_n(&inside[stripe].count, __ATOMIC_SEQ_CST)) return true;
  return false;
}

// What glibc's pthread_atfork calls. It is weak, or a musl program could not start with the agent.
extern int __register_atfork(void (*)(void), void (*)(void), void (*)(void), void *) __attribute__((weak));

static void before_fork(void) {
  int saved = errno;
  __atomic_fetch_add(&process->is_forking, 1, __ATOMIC_SEQ_CST);
  for (int tries = 0; tries < 5000 && !self.is_unwinding && is_anyone_inside(); tries++) pause_briefly();
  errno = saved;
}

static void after_fork(void) { __atomic_fetch_sub(&process->is_forking, 1, __ATOMIC_SEQ_CST); }

void check_unwinding_after_fork(void) { process->cannot_unwind = is_anyone_inside(); }

// The system's, or else the copy that a bundle has beside the agent.
static void *open_library(const char *name) {
  void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
  Dl_info own;
  static char path[PATH_MAX];
  if (library || !dladdr(path, &own)) return library;
  const char *slash = strrchr(own.dli_fname, '/');
  size_t length = slash ? (size_t)(slash + 1 - own.dli_fname) : sizeof path;
  if (length + strlen(name) >= sizeof path) return NULL;
  strcpy(mempcpy(path, own.dli_fname, length), name);
  return dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

// The library is loaded privately, because it also defines the functions that throw C++ exceptions.
void prepare_unwinding(void) {
  static bool has_tried;
  if (LOAD(has_tried) || __atomic_exchange_n(&has_tried, true, __ATOMIC_ACQ_REL)) return;
  void *library = open_library("libunwind.so.8");
  if (!library && open_library("liblzma.so.5")) library = open_library("libunwind.so.8");
  unw_addr_space_t *space = library ? dlsym(library, "_ULx86_64_local_addr_space") : NULL;
  if (!space) return (void)dlerror();
  unwinder = (__typeof__(unwinder)){
      LOOK_UP(library, unw_reg_states_iterate), LOOK_UP(library, unw_tdep_getcontext), LOOK_UP(library, unw_init_local),
      LOOK_UP(library, unw_step),      LOOK_UP(library, unw_get_reg),         LOOK_UP(library, unw_flush_cache),
      *space};
  // Asking for the accessors starts the library, which opens its pipe on the two lowest free descriptors.
  long ends[2] = {syscall(SYS_eventfd2, 0, O_CLOEXEC), syscall(SYS_eventfd2, 0, O_CLOEXEC)};
  for (int end = 0; end < 2; end++) syscall(SYS_close, ends[end]);
  (LOOK_UP(library, unw_get_accessors))(*space)->access_mem = access_memory;
  struct stat status;
  for (int end = 0; end < 2; end++)
    if (fstat((int)ends[end], &status) == 0 && S_ISFIFO(status.st_mode)) syscall(SYS_close, ends[end]);
  if (__register_atfork) __register_atfork(before_fork, after_fork, NULL, NULL);
  refresh_objects();
  send_maps();
  STORE(is_ready, true);
}

// Waits out another thread's fork, but only briefly: that thread may need a lock which this one holds.
static bool go_inside(int *count) {
  for (int tries = 0; tries < 200; tries++) {
    if (!LOAD(process->is_forking)) {
      __atomic_fetch_add(count, 1, __ATOMIC_SEQ_CST);
      if (!__atomic_load_n(&process->is_forking, __ATOMIC_SEQ_CST)) return true;
      __atomic_fetch_sub(count, 1, __ATOMIC_RELEASE);
    }
    pause_briefly();
  }
  return false;
}

static bool begin_unwinding(void) {
  return self.is_unwinding = LOAD(is_ready) && !process->cannot_unwind && go_inside(&inside[self.tid % STRIPES].count);
}

static void end_unwinding(void) {
  self.is_unwinding = false;
  __atomic_fetch_sub(&inside[self.tid % STRIPES].count, 1, __ATOMIC_RELEASE);
}

void flush_unwinder(void) {
  if (LOAD(is_ready)) unwinder.flush(unwinder.space, 0, 0);
}

// A row of call frame information as libunwind has it: how each of 17 registers is saved, and then the register and the
// offset of the caller's stack pointer. The library does not publish this, so `reads_rows` checks it.
struct row {
  unw_word_t return_column;
  char ways[19];
  unw_word_t values[19];
};
enum { UNDEFINED, SAME, AT_OFFSET, IN_REGISTER, BY_EXPRESSION };
enum { RBP = 6, RSP = 7, RIP = 16, TOP = 17, TOP_OFFSET = 18 };

static struct rule rule_of(const struct row *row) {
  const struct rule intricate = {.kind = INTRICATE};
  if (row->return_column != RIP) return intricate;
  if (row->ways[RIP] == UNDEFINED) return (struct rule){.kind = OUTERMOST};
  if (row->ways[RIP] != AT_OFFSET || row->values[RIP] != (unw_word_t)-8) return intricate;
  uint64_t top = row->values[TOP_OFFSET], saved = row->ways[RBP] == AT_OFFSET ? -row->values[RBP] : 0;
  if (row->ways[TOP] == IN_REGISTER && (saved || row->ways[RBP] == SAME)) {
    if (row->values[TOP] == RBP && top == 16 && saved == 16) return (struct rule){.kind = FROM_BASE};
    if (row->values[TOP] == RSP && (top | saved) % 8 == 0 && top < 1 << 24 && saved < 1 << 11)
      return (struct rule){FROM_STACK, top / 8, saved / 8};
  }
  if (row->ways[TOP] != BY_EXPRESSION || row->ways[RBP] != BY_EXPRESSION) return intricate;
  // Each starts with its length. gcc's are DW_OP_breg6 with a negative offset and DW_OP_deref, and DW_OP_breg6 0.
  const uint8_t *for_top = (const uint8_t *)row->values[TOP], *for_base = (const uint8_t *)row->values[RBP];
  bool is_realigned = for_top[0] == 3 && for_top[1] == 0x76 && (for_top[2] & 0xC7) == 0x40 && for_top[3] == 6 &&
                      for_base[0] == 2 && for_base[1] == 0x76 && for_base[2] == 0;
  return is_realigned ? (struct rule){.kind = REALIGNED, .words = (0x80u - for_top[2]) / 8} : intricate;
}

struct question {
  uintptr_t address;
  struct rule rule;
};

static int note_row(void *context, void *row, size_t size, unw_word_t start, unw_word_t end) {
  struct question *question = context;
  if (question->address < start || question->address >= end) return 0;
  question->rule = size == sizeof(struct row) ? rule_of(row) : (struct rule){.kind = INTRICATE};
  return 0;
}

static struct rule look_up(uintptr_t return_address) {
  struct question question = {return_address - 1, {.kind = UNDESCRIBED}};
  unw_context_t context = {0};
  unw_cursor_t cursor;
  context.uc_mcontext.gregs[REG_RIP] = (greg_t)return_address;
  if (unwinder.begin(&cursor, &context) == 0) unwinder.list_rows(&cursor, note_row, &question);
  return question.rule;
}

__attribute__((noinline)) static uintptr_t own_return_address(void) { return (uintptr_t)__builtin_return_address(0); }

// Whether the rule of this function, which keeps a frame pointer, is read rightly.
__attribute__((noinline)) static bool reads_rows(void) {
  void *volatile frame = __builtin_frame_address(0);
  return look_up(own_return_address()).kind == FROM_BASE && frame;
}

struct rule ask_for_rule(uintptr_t return_address) {
  static int trust;
  if (!begin_unwinding()) return (struct rule){.kind = UNKNOWN};
  if (!trust) trust = reads_rows() ? 1 : -1;
  struct rule rule = trust > 0 ? look_up(return_address) : (struct rule){.kind = INTRICATE};
  end_unwinding();
  return rule;
}

int walk_slowly(uintptr_t *frames, uintptr_t caller) {
  if (!begin_unwinding()) return 0;
  unw_context_t context;
  unw_cursor_t cursor;
  int count = 0;
  if (unwinder.get_context(&context) == 0 && unwinder.begin(&cursor, &context) == 0) {
    // The agent's own frames come first.
    for (int steps = 0; steps < SHARK_HEAP_DEEPEST && unwinder.step(&cursor) > 0; steps++)
      if (unwinder.get_register(&cursor, UNW_REG_IP, &frames[count]) == 0 && (count || frames[0] == caller)) count++;
  }
  end_unwinding();
  return count;
}
