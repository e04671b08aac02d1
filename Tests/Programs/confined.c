// confined ACTION…: does each action in turn. Some put the process out of the recorder's reach, and some then allocate.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

// More than fits in a ring.
enum { FLOOD = 200000, LEAKS = 1000, NOBODY = 65534 };

static void *volatile block;

NOINLINE void leak(void) {
  for (int round = 0; round < LEAKS; round++) block = malloc(100);
}

NOINLINE void flood(void) {
  for (int round = 0; round < FLOOD; round++) {
    block = malloc(8);
    free(block);
  }
}

static void check(int is_fine, const char *action) {
  if (is_fine) return;
  perror(action);
  _exit(1);
}

static void limit(int resource, rlim_t value) { check(setrlimit(resource, &(struct rlimit){value, value}) == 0, "limit"); }

static rlim_t address_space(void) {
  unsigned long pages = 0;
  FILE *file = fopen("/proc/self/statm", "r");
  check(file && fscanf(file, "%lu", &pages) == 1, "statm");
  fclose(file);
  return pages * (rlim_t)getpagesize();
}

static int status_of(pid_t child) {
  int status;
  check(child > 0 && waitpid(child, &status, 0) == child, "wait");
  return status != 0;
}

// The child does the remaining actions.
static void go_on_in(pid_t child) {
  if (child != 0) _exit(status_of(child));
}

static void leak_in_children(int count) {
  for (int index = 0; index < count; index++) {
    pid_t child = fork();
    if (child == 0) {
      leak();
      _exit(0);
    }
    check(status_of(child) == 0, "child");
  }
}

NOINLINE void load(const char *path) {
  void *library = dlopen(path, RTLD_NOW);
  check(library != NULL, path);
  ((void (*)(void))dlsym(library, "allocate"))();
  KEEP_FRAME();
}

static void load_many(int count) {
  for (int index = 0; index < count; index++) {
    char path[32];
    snprintf(path, sizeof path, "./plugin%d.so", index);
    load(path);
  }
}

static void vfork_true(void) {
  pid_t child = vfork();
  if (child == 0) {
    execl("/bin/true", "true", NULL);
    _exit(1);
  }
  check(status_of(child) == 0, "vfork");
}

static void spawn(char *path) {
  pid_t child;
  check(posix_spawn(&child, path, NULL, NULL, (char *[]){path, "leak", NULL}, environ) == 0, path);
  check(status_of(child) == 0, path);
}

static sigjmp_buf landing;

static void land(int signal) { siglongjmp(landing, signal); }

// The allocator faults as it reads the header of a block that is not there.
static void jump_out_of_free(void) {
  char *pages = mmap(NULL, 8192, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  signal(SIGSEGV, land);
  block = pages + 4096;
  if (!sigsetjmp(landing, 1)) free(block);
}

static void *flood_for_ever(void *unused) {
  for (;;) flood();
  return unused;
}

static void start_floods(int count) {
  pthread_t thread;
  while (count--) check(pthread_create(&thread, NULL, flood_for_ever, NULL) == 0, "thread");
  usleep(3000);
}

static void await(const char *file) {
  while (access(file, F_OK) != 0) usleep(1000);
}

static const char *value_of(const char *action, const char *prefix) {
  return strncmp(action, prefix, strlen(prefix)) == 0 ? action + strlen(prefix) : NULL;
}

NOINLINE void act(const char *action, char **rest) {
  const char *value;
  if (!strcmp(action, "network")) check(unshare(CLONE_NEWNET) == 0, action);
  if (!strcmp(action, "pids")) check(unshare(CLONE_NEWPID) == 0, action);
  if (!strcmp(action, "chroot")) check(chroot(".") == 0, action);
  if (!strcmp(action, "nobody")) check(setgid(NOBODY) == 0 && setuid(NOBODY) == 0, action);
  if ((value = value_of(action, "descriptors="))) limit(RLIMIT_NOFILE, (rlim_t)atol(value));
  if ((value = value_of(action, "file-size="))) limit(RLIMIT_FSIZE, (rlim_t)atol(value));
  if ((value = value_of(action, "spare-memory="))) limit(RLIMIT_AS, address_space() + (rlim_t)atol(value));
  if (!strcmp(action, "use-up-memory")) {
    // The agent would see a call of mmap, and take its ring first.
    while (syscall(SYS_mmap, 0L, 1L << 20, (long)PROT_NONE, (long)(MAP_PRIVATE | MAP_ANONYMOUS), -1L, 0L) != -1) continue;
  }
  if (!strcmp(action, "fork")) go_on_in(fork());
  if (!strcmp(action, "clone")) go_on_in((pid_t)syscall(SYS_clone, CLONE_NEWPID | SIGCHLD, 0L, 0L, 0L, 0L));
  if (!strcmp(action, "vfork")) vfork_true();
  if ((value = value_of(action, "children="))) leak_in_children(atoi(value));
  if ((value = value_of(action, "exec="))) check(execv(value, rest) == 0, action);
  if ((value = value_of(action, "raw-exec="))) check(syscall(SYS_execve, value, rest, NULL) == 0, action);
  if ((value = value_of(action, "spawn="))) spawn((char *)value);
  if ((value = value_of(action, "system="))) check(system(value) == 0, action);
  if ((value = value_of(action, "load="))) load(value);
  if ((value = value_of(action, "load-many="))) load_many(atoi(value));
  if ((value = value_of(action, "dlmopen="))) check(dlmopen(LM_ID_NEWLM, value, RTLD_NOW) != NULL, action);
  if ((value = value_of(action, "touch="))) check(mknod(value, S_IFREG | 0666, 0) == 0, action);
  if ((value = value_of(action, "await="))) await(value);
  if ((value = value_of(action, "threads="))) start_floods(atoi(value));
  if (!strcmp(action, "jump")) jump_out_of_free();
  if (!strcmp(action, "leak")) leak();
  if (!strcmp(action, "flood")) flood();
  KEEP_FRAME();
}

int main(int count, char **arguments) {
  for (int index = 1; index < count; index++) act(arguments[index], arguments + index);
  return 0;
}
