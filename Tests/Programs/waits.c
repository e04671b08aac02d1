// Waits in known ways. The argument chooses:
//   loop       sleeps 30 ms and computes 10 ms, in turn
//   timed      does the same, and prints as JSON how many nanoseconds of wall time each took
//   dynamic    sleeps under a frame of dynamic size
//   causes     waits for a lock that another thread holds, a pipe, a sleep and a child, for 100 ms each
//   deadlock   two threads take two locks in opposite orders; it creates the file `ready`
//   compete    two threads compute on one CPU
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

static pthread_mutex_t first = PTHREAD_MUTEX_INITIALIZER, second = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t barrier;
static int ends[2];
static long rested, computed;

static long wall_time(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000L + now.tv_nsec;
}

NOINLINE void rest(int milliseconds) {
  struct timespec time = {0, milliseconds * 1000000L};
  nanosleep(&time, 0);
  KEEP_FRAME();
}

NOINLINE void compute(int milliseconds) { SPIN(milliseconds); }

NOINLINE void serve(void) {
  for (int round = 0; round < 25; round++) {
    long start = wall_time();
    rest(30);
    long woken = wall_time();
    compute(10);
    rested += woken - start;
    computed += wall_time() - woken;
  }
}

NOINLINE void dynamic(int size) {
  char room[size];
  __asm__ volatile("" : : "r"(room) : "memory");
  rest(100);
  KEEP_FRAME();
}

NOINLINE void hold_lock(void) {
  pthread_mutex_lock(&first);
  pthread_barrier_wait(&barrier);
  rest(100);
  pthread_mutex_unlock(&first);
  KEEP_FRAME();
}

NOINLINE void take(pthread_mutex_t *lock) {
  pthread_mutex_lock(lock);
  KEEP_FRAME();
}

NOINLINE void *holder(void *unused) {
  pthread_setname_np(pthread_self(), "holder");
  hold_lock();
  rest(100);
  (void)!write(ends[1], "", 1);
  return unused;
}

NOINLINE void *backwards(void *unused) {
  take(&second);
  pthread_barrier_wait(&barrier);
  take(&first);
  return unused;
}

NOINLINE void forwards(void) {
  take(&first);
  pthread_barrier_wait(&barrier);
  close(creat("ready", 0666));
  take(&second);
  KEEP_FRAME();
}

NOINLINE void *rival(void *unused) {
  compute(150);
  return unused;
}

int main(int count, char **arguments) {
  const char *shape = count > 1 ? arguments[1] : "loop";
  pthread_t thread;
  char byte;
  pthread_barrier_init(&barrier, 0, 2);
  if (!strcmp(shape, "loop") || !strcmp(shape, "timed")) serve();
  if (!strcmp(shape, "timed")) printf("{\"rested\": %ld, \"computed\": %ld}\n", rested, computed);
  if (!strcmp(shape, "dynamic")) dynamic(100 * count);
  if (!strcmp(shape, "causes") && pipe(ends) == 0) {
    pthread_create(&thread, 0, holder, 0);
    pthread_barrier_wait(&barrier);
    take(&first);
    (void)!read(ends[0], &byte, 1);
    rest(100);
    if (fork() == 0) return rest(100), 0;
    wait(0);
  }
  if (!strcmp(shape, "deadlock")) {
    pthread_create(&thread, 0, backwards, 0);
    forwards();
  }
  if (!strcmp(shape, "compete")) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    pthread_create(&thread, 0, rival, 0);
    rival(0);
    pthread_join(thread, 0);
  }
  return 0;
}
