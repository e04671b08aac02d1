#define _GNU_SOURCE
#define UNW_LOCAL_ONLY
#include "unwinder.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <libunwind.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "machine.h"
#include "objects.h"
#include "pages.h"
#include "state.h"
#include "system.h"

#define QUOTED(name) #name
// libunwind's names are macros, which this expands before it quotes them.
#define LOOK_UP(library, name) ((__typeof__(name) *)dlsym(library, QUOTED(name)))

enum {
  STRIPES = 32,
  CACHE_LINE = 64,
  MOST_PAUSES_BEFORE_FORK = PAUSES_PER_SECOND / 2,
  MOST_PAUSES_FOR_FORK = PAUSES_PER_SECOND / 50,
};

static struct {
  __typeof__(unw_reg_states_iterate) *list_rows;
  __typeof__(unw_get_proc_info_by_ip) *find_function;
#ifdef WALKS_SLOWLY
  __typeof__(unw_tdep_getcontext) *get_context;
#endif
  __typeof__(unw_init_local) *begin;
  __typeof__(unw_step) *step;
  __typeof__(unw_get_reg) *get_register;
  __typeof__(unw_flush_cache) *flush;
  unw_addr_space_t space;
} unwinder;
static bool is_ready;

// How many threads are inside libunwind, and may hold its locks. Threads are spread over cache lines.
static struct {
  _Alignas(CACHE_LINE) int count;
} inside[STRIPES];

// libunwind's own function checks an address by writing it into a pipe. A program that closes all descriptors would
// then have its own files read and written.
static int access_memory(UNUSED unw_addr_space_t space, unw_word_t address, unw_word_t *value, int is_write,
                         UNUSED void *context) {
  if (is_write) {
    *(unw_word_t *)address = *value;
    return 0;
  }
  if (!is_readable(address) || !is_readable(address + sizeof *value - 1)) return -UNW_EINVAL;
  *value = *(unw_word_t *)address;
  return 0;
}

static bool is_anyone_inside(void) {
  for (int stripe = 0; stripe < STRIPES; stripe++) {
    if (__atomic_load_n(&inside[stripe].count, __ATOMIC_SEQ_CST)) return true;
  }
  return false;
}

void pause_unwinding_for_fork(void) {
  int saved = errno;
  __atomic_fetch_add(&process->forking_count, 1, __ATOMIC_SEQ_CST);
  for (int pauses = 0; pauses < MOST_PAUSES_BEFORE_FORK && !self.is_unwinding && is_anyone_inside(); pauses++) {
    pause_briefly();
  }
  errno = saved;
}

void resume_unwinding_after_fork(void) { __atomic_fetch_sub(&process->forking_count, 1, __ATOMIC_SEQ_CST); }

void check_unwinding_in_child(void) { process->cannot_unwind = is_anyone_inside(); }

// The system's, or else the copy that a bundle has beside the agent.
static void *open_library(const char *name) {
  static char path[PATH_MAX];
  void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
  Dl_info own;
  if (library || !dladdr(path, &own)) return library;
  const char *slash = strrchr(own.dli_fname, '/');
  if (!slash) return NULL;
  size_t folder_length = (size_t)(slash + 1 - own.dli_fname);
  if (folder_length + strlen(name) >= sizeof path) return NULL;
  strcpy(mempcpy(path, own.dli_fname, folder_length), name);
  return dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

// Asking for the accessors starts the library, which opens its pipe on the two lowest free descriptors.
static void start_without_pipe(void *library) {
  long ends[2];
  for (int end = 0; end < 2; end++) ends[end] = syscall(SYS_eventfd2, 0, O_CLOEXEC);
  for (int end = 0; end < 2; end++) close_file(ends[end]);
  LOOK_UP(library, unw_get_accessors)(unwinder.space)->access_mem = access_memory;
  for (int end = 0; end < 2; end++) {
    struct stat status;
    if (fstat((int)ends[end], &status) == 0 && S_ISFIFO(status.st_mode)) close_file(ends[end]);
  }
}

// The library is loaded privately, because it also defines the functions that throw C++ exceptions.
NOINLINE static void load_unwinder(void) {
  void *library = open_library("libunwind.so.8");
  if (!library && open_library("liblzma.so.5")) library = open_library("libunwind.so.8");
  unw_addr_space_t *space = library ? dlsym(library, LOCAL_ADDRESS_SPACE_SYMBOL) : NULL;
  if (!space) {
    // The program must not find this error as its own.
    dlerror();
    return;
  }
  unwinder.list_rows = LOOK_UP(library, unw_reg_states_iterate);
  unwinder.find_function = LOOK_UP(library, unw_get_proc_info_by_ip);
#ifdef WALKS_SLOWLY
  unwinder.get_context = LOOK_UP(library, unw_tdep_getcontext);
#endif
  unwinder.begin = LOOK_UP(library, unw_init_local);
  unwinder.step = LOOK_UP(library, unw_step);
  unwinder.get_register = LOOK_UP(library, unw_get_reg);
  unwinder.flush = LOOK_UP(library, unw_flush_cache);
  unwinder.space = *space;
  start_without_pipe(library);
  refresh_objects();
  STORE(is_ready, true);
}

void prepare_unwinding(void) {
  static bool has_tried;
  if (!LOAD(has_tried) && !EXCHANGE(has_tried, true)) load_unwinder();
}

// Waits out another thread's fork, but only briefly: that thread may need a lock which this one holds.
static bool go_inside(int *count) {
  for (int pauses = 0; pauses < MOST_PAUSES_FOR_FORK; pauses++) {
    if (!LOAD(process->forking_count)) {
      __atomic_fetch_add(count, 1, __ATOMIC_SEQ_CST);
      if (!__atomic_load_n(&process->forking_count, __ATOMIC_SEQ_CST)) return true;
      ADD(*count, -1);
    }
    pause_briefly();
  }
  return false;
}

static bool begin_unwinding(void) {
  self.is_unwinding = LOAD(is_ready) && !process->cannot_unwind && go_inside(&inside[self.tid % STRIPES].count);
  return self.is_unwinding;
}

static void end_unwinding(void) {
  self.is_unwinding = false;
  ADD(inside[self.tid % STRIPES].count, -1);
}

void flush_unwinder(void) {
  if (LOAD(is_ready)) unwinder.flush(unwinder.space, 0, 0);
}

struct inquiry {
  struct description description;
  struct rule rule;
};

// A row lasts only for this call.
static int note_row(void *context, void *row, size_t size, unw_word_t start, unw_word_t end) {
  struct inquiry *inquiry = context;
  if (self.sought < start || self.sought >= end) return 0;
  inquiry->description.row = row;
  inquiry->description.row_size = size;
  inquiry->rule = rule_of(&inquiry->description);
  return 0;
}

static struct rule look_up(uintptr_t return_address) {
  struct inquiry inquiry = {.description.return_address = return_address};
  unw_context_t context = {0};
  unw_cursor_t cursor;
  set_instruction_pointer((ucontext_t *)&context, return_address);
  // A return address points past the call, which may be the function's last instruction.
  self.sought = return_address - 1;
#ifdef READS_PROLOGUES
  unw_proc_info_t function;
  if (unwinder.find_function(unwinder.space, self.sought, &function, &context) == 0) inquiry.description.function = function.start_ip;
#endif
  if (unwinder.begin(&cursor, &context) == 0) unwinder.list_rows(&cursor, note_row, &inquiry);
  self.sought = 0;
  return inquiry.description.row ? inquiry.rule : rule_of(&inquiry.description);
}

NOINLINE static uintptr_t own_return_address(void) { return ((const struct frame *)OWN_FRAME)->return_address; }

// Whether the rule of this function, which keeps a frame pointer, is read rightly.
NOINLINE static bool reads_rows(void) {
  void *volatile frame = __builtin_frame_address(0);
  return look_up(own_return_address()).kind == FROM_BASE && frame;
}

struct rule ask_for_rule(uintptr_t return_address) {
  static enum { UNTESTED, READABLE, UNREADABLE } rows;
  if (!begin_unwinding()) return (struct rule){.kind = UNKNOWN};
  if (rows == UNTESTED) rows = reads_rows() ? READABLE : UNREADABLE;
  struct rule rule = rows == READABLE ? look_up(return_address) : (struct rule){.kind = INTRICATE};
  end_unwinding();
  return rule;
}

#ifdef WALKS_SLOWLY
int walk_slowly(uintptr_t *frames, uintptr_t caller) {
  if (!begin_unwinding()) return 0;
  unw_context_t context;
  unw_cursor_t cursor;
  int count = 0;
  if (unwinder.get_context(&context) == 0 && unwinder.begin(&cursor, &context) == 0) {
    for (int steps = 0; steps < SHARK_HEAP_DEEPEST && unwinder.step(&cursor) > 0; steps++) {
      if (unwinder.get_register(&cursor, UNW_REG_IP, &frames[count]) != 0) continue;
      // The agent's own frames come first.
      if (count || frames[0] == caller) count++;
    }
  }
  end_unwinding();
  return count;
}
#endif
