// heap SHAPE [COUNT] [THREADS]: allocations whose numbers are known.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "../../Sources/CShark/include/shark.h"
#include "spin.h"

// Keeps the compiler from removing an allocation, or from making its call a jump.
#define USED(block) ({ void *used_ = (block); __asm__ volatile("" : "+r"(used_) : : "memory"); used_; })

static long rounds = 1000;

NOINLINE void leak(void) {
  for (long round = 0; round < rounds; round++) USED(malloc(1234));
}

NOINLINE void grow(void) {
  void *block = NULL;
  for (size_t size = 1; size <= 70001; size += 10000) block = USED(realloc(block, size));
  USED(realloc(block, SIZE_MAX / 4));
}

NOINLINE void spike(void) {
  void *blocks[10];
  for (int index = 0; index < 10; index++) blocks[index] = USED(malloc(2 << 20));
  usleep(20000);
  for (int index = 0; index < 10; index++) free(blocks[index]);
}

// 100 bytes by each of seven functions.
NOINLINE void every_form(void) {
  void *block;
  if (posix_memalign(&block, 64, 100)) abort();
  USED(calloc(10, 10)), USED(reallocarray(NULL, 25, 4)), USED(aligned_alloc(4, 100));
  USED(memalign(32, 100)), USED(valloc(100)), USED(pvalloc(100));
}

NOINLINE void pair(int depth) {
  if (depth) pair(depth - 1); else free(USED(malloc(32)));
  KEEP_FRAME();
}

NOINLINE void *pairs(void *unused) {
  for (long round = 0; round < rounds; round++) pair((int)(round % 20));
  return unused;
}

NOINLINE void before_main(void) { USED(malloc(555)); }
__attribute__((constructor)) static void construct(void) { before_main(), USED(NULL); }

static void *passed[64];

// Each thread frees and resizes what others allocated.
NOINLINE void *share(void *unused) {
  for (long round = 0; round < rounds; round++) {
    void *other = __atomic_exchange_n(&passed[round % 64], malloc(48), __ATOMIC_ACQ_REL);
    free(USED(realloc(other, 4000)));
  }
  return unused;
}

static void in_threads(void *(*job)(void *), int count, void (*meanwhile)(void)) {
  pthread_t threads[16];
  for (int index = 0; index < count; index++) pthread_create(&threads[index], NULL, job, NULL);
  if (meanwhile) meanwhile();
  for (int index = 0; index < count; index++) pthread_join(threads[index], NULL);
  for (int index = 0; index < 64; index++) free(passed[index]);
}

NOINLINE void in_child(void) { USED(malloc(77)); }

static void fork_often(void) {
  for (int round = 0; round < 40; round++) {
    if (fork() == 0) in_child(), _exit(0);
    wait(NULL);
  }
}

NOINLINE void load(const char *path) {
  void *library = dlopen(path, RTLD_NOW);
  ((void (*)(void))dlsym(library, "allocate"))();
  dlclose(library);
}

static pthread_mutex_t own_lock = PTHREAD_MUTEX_INITIALIZER;

static int lock_in_callback(struct dl_phdr_info *info, size_t size, void *unused) {
  pthread_mutex_lock(&own_lock), pthread_mutex_unlock(&own_lock);
  return info && size && unused;
}

static void *list_objects(void *unused) { return dl_iterate_phdr(lock_in_callback, NULL), unused; }

// Allocates while another thread holds the loader's lock and waits for this one.
static void allocate_against_loader(void) {
  pthread_t thread;
  pthread_mutex_lock(&own_lock);
  pthread_create(&thread, NULL, list_objects, NULL);
  usleep(50000);
  leak();
  pthread_mutex_unlock(&own_lock);
  pthread_join(thread, NULL);
}

static void allocate_on_small_stack(void) {
  static ucontext_t outer, inner;
  char *pages = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(pages, 4096, PROT_NONE);
  getcontext(&inner);
  inner.uc_stack = (stack_t){.ss_sp = pages + 4096, .ss_size = 1536};
  inner.uc_link = &outer;
  makecontext(&inner, leak, 0);
  swapcontext(&outer, &inner);
}

static void await(const char *file) {
  while (access(file, F_OK)) usleep(1000);
}

int main(int count, char **arguments) {
  const char *shape = count > 1 ? arguments[1] : "";
  if (count > 2) rounds = atol(arguments[2]);
  if (!strcmp(shape, "wait")) close(creat("ready", 0666)), await("go");
  if (!strcmp(shape, "") || !strcmp(shape, "wait")) leak(), grow(), spike(), every_form(), pairs(NULL);
  if (!strcmp(shape, "leak")) leak();
  if (!strcmp(shape, "pairs")) count > 3 ? in_threads(pairs, atoi(arguments[3]), NULL) : (void)pairs(NULL);
  if (!strcmp(shape, "share")) in_threads(share, 4, fork_often);
  if (!strcmp(shape, "crash")) leak(), raise(SIGKILL);
  if (!strcmp(shape, "exec")) grow(), execl(arguments[0], arguments[0], "leak", NULL);
  if (!strcmp(shape, "run")) execv(arguments[2], arguments + 2);
  if (!strcmp(shape, "load")) load("./first.so"), load("./second.so");
  if (!strcmp(shape, "locked")) allocate_against_loader();
  if (!strcmp(shape, "small")) allocate_on_small_stack();
  if (!strcmp(shape, "deep")) dlopen("libm.so.6", RTLD_NOW | RTLD_DEEPBIND);
  if (!strcmp(shape, "abort")) abort();
  if (!strcmp(shape, "mapped")) memset(mmap(NULL, 64 << 20, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1, 64 << 20);
  if (!strcmp(shape, "outlive")) close(creat("ready", 0666)), await("go"), pairs(NULL), close(creat("done", 0666));
  if (!strcmp(shape, "regions")) {
    grow(), shark_start("one"), shark_begin("leaking", 0), leak(), shark_end("leaking", 0), every_form(), shark_stop();
    spike();
  }
  if (!strcmp(shape, "same")) return errno = 77, leak(), errno != 77 || open("/dev/null", O_RDONLY) != 3;
  return 0;
}
