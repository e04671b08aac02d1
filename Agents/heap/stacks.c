// Unwinds the calling thread through libunwind, and keeps that library from affecting the program.
#define _GNU_SOURCE
#define UNW_LOCAL_ONLY
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <libunwind.h>
#include <pthread.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "agent.h"

#define QUOTED(name) #name
#define FIND(library, name) (__typeof__(name) *)dlsym(library, QUOTED(name))
// Expands the macro that gives a function its real name first.
#define LOOK_UP(library, name) FIND(library, name)

static struct {
  __typeof__(unw_backtrace) *backtrace;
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

// libunwind checks an address by writing it into a pipe of its own. A program that closes all descriptors would then
// have its own files read and written, so this takes that function's place.
static int access_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int is_write, void *context) {
  (void)space, (void)context;
  static __thread uintptr_t readable[8] __attribute__((tls_model("initial-exec")));
  uintptr_t page = (address + sizeof *value - 1) >> 12;
  if (is_write) return *(unw_word_t *)address = *value, 0;
  if (page && readable[page % 8] == page && address >> 12 == page) return *value = *(unw_word_t *)address, 0;
  struct iovec here = {value, sizeof *value}, there = {(void *)address, sizeof *value};
  long count = syscall(SYS_process_vm_readv, getpid(), &here, 1L, &there, 1L, 0L);
  // Where a sandbox denies that call, one that reads a signal mask from the address tells the same.
  if (count < 0 && errno != EFAULT && syscall(SYS_rt_sigprocmask, -1, address, NULL, 8L) < 0 && errno == EINVAL)
    *value = *(unw_word_t *)address, count = sizeof *value;
  if (count != sizeof *value) return -UNW_EINVAL;
  readable[page % 8] = page;
  return 0;
}

static bool is_anyone_inside(void) {
  for (int stripe = 0; stripe < STRIPES; stripe++)
    if (__atomic_load_n(&inside[stripe].count, __ATOMIC_SEQ_CST)) return true;
  return false;
}

static void before_fork(void) {
  int saved = errno;
  __atomic_fetch_add(&process->is_forking, 1, __ATOMIC_SEQ_CST);
  for (int tries = 0; tries < 5000 && !self.is_unwinding && is_anyone_inside(); tries++) pause_briefly();
  errno = saved;
}

static void after_fork(void) { __atomic_fetch_sub(&process->is_forking, 1, __ATOMIC_SEQ_CST); }

void check_unwinding_after_fork(void) { process->cannot_unwind = is_anyone_inside(); }

// The library is loaded privately, because it also defines the functions that throw C++ exceptions.
void prepare_unwinding(void) {
  static bool has_tried;
  if (__atomic_exchange_n(&has_tried, true, __ATOMIC_ACQ_REL)) return;
  void *library = dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);
  unw_addr_space_t *space = library ? dlsym(library, "_ULx86_64_local_addr_space") : NULL;
  if (!space) return (void)dlerror();
  unwinder = (__typeof__(unwinder)){
      LOOK_UP(library, unw_backtrace), LOOK_UP(library, unw_tdep_getcontext), LOOK_UP(library, unw_init_local),
      LOOK_UP(library, unw_step),      LOOK_UP(library, unw_get_reg),         LOOK_UP(library, unw_flush_cache),
      *space};
  // Asking for the accessors starts the library, which opens its pipe on the two lowest free descriptors.
  long ends[2] = {syscall(SYS_eventfd2, 0, O_CLOEXEC), syscall(SYS_eventfd2, 0, O_CLOEXEC)};
  for (int end = 0; end < 2; end++) syscall(SYS_close, ends[end]);
  (LOOK_UP(library, unw_get_accessors))(*space)->access_mem = access_memory;
  struct stat status;
  for (int end = 0; end < 2; end++)
    if (fstat((int)ends[end], &status) == 0 && S_ISFIFO(status.st_mode)) syscall(SYS_close, ends[end]);
  pthread_atfork(before_fork, after_fork, NULL);
  refresh_objects();
  send_maps();
  STORE(is_ready, true);
}

// Slower than `unw_backtrace`, whose cache is thread-local storage that cannot be emptied.
__attribute__((noinline)) static int walk(void **frames, int limit) {
  unw_context_t context;
  unw_cursor_t cursor;
  unw_word_t address;
  int count = 0;
  if (unwinder.get_context(&context) < 0 || unwinder.begin(&cursor, &context) < 0) return 0;
  while (count < limit && unwinder.step(&cursor) > 0 && unwinder.get_register(&cursor, UNW_REG_IP, &address) == 0)
    frames[count++] = (void *)address;
  return count;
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

void **unwind(void **frames, void *caller, int *depth) {
  // The loader allocates whenever it loads, and frees whenever it unloads.
  bool is_of_loader = is_in_loader(caller);
  if (is_of_loader || LOAD(process->loader_was_active)) {
    STORE(process->loader_was_active, is_of_loader);
    if (refresh_objects() && LOAD(is_ready)) {
      unwinder.flush(unwinder.space, 0, 0);
      send_maps();
    }
  }
  if (!LOAD(is_ready) && !is_of_loader) prepare_unwinding();
  int count = 0, *counter = &inside[self.tid % STRIPES].count;
  if (LOAD(is_ready) && !process->cannot_unwind && go_inside(counter)) {
    self.is_unwinding = true;
    // The loader may be in the middle of growing this very thread's table of thread-local storage.
    count = (is_of_loader || LOAD(was_code_replaced) ? walk : unwinder.backtrace)(frames, SHARK_HEAP_DEEPEST + 16);
    self.is_unwinding = false;
    __atomic_fetch_sub(counter, 1, __ATOMIC_RELEASE);
  }
  int own = 0;
  while (own < count && own < 16 && frames[own] != caller) own++;
  if (own == count || own == 16) frames[0] = caller, own = 0, count = 1;
  *depth = count - own < SHARK_HEAP_DEEPEST ? count - own : SHARK_HEAP_DEEPEST;
  return frames + own;
}
