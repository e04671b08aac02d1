// Spends about 60, 30 and 10% of its work in three functions, in rounds of 4 ms, which is the usual tick of a scheduler.
// It prints each function's true share. Usage: rhythm MODE THREADS MILLISECONDS
//   free    the rounds follow one another, and keep no time
//   clock   the wall clock says whose turn it is, so all threads keep in step with the tick
//   bursts  each round starts by the wall clock, and does only a quarter of the work
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "spin.h"

enum { round_nanoseconds = 4000000, chunk = 10000, most_threads = 64 };

NOINLINE void sixty(void) { WORK(chunk); }
NOINLINE void thirty(void) { WORK(chunk + 1); }
NOINLINE void ten(void) { WORK(chunk + 2); }

static const char *mode;
static long end, chunks[3];

static long now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000 + time.tv_nsec;
}

static void work(long percent) {
  int index = percent < 60 ? 0 : percent < 90 ? 1 : 2;
  if (index == 0) sixty();
  if (index == 1) thirty();
  if (index == 2) ten();
  __atomic_fetch_add(&chunks[index], 1, __ATOMIC_RELAXED);
}

static void *run(void *unused) {
  for (long time; (time = now()) < end;) {
    if (strcmp(mode, "clock") == 0) {
      work(time % round_nanoseconds * 100 / round_nanoseconds);
    } else if (strcmp(mode, "bursts") == 0) {
      time += round_nanoseconds - time % round_nanoseconds;
      clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &(struct timespec){time / 1000000000, time % 1000000000}, NULL);
      for (long step = 0; step < 100; step++) work(step);
    } else {
      for (long step = 0; step < 400; step++) work(step / 4);
    }
  }
  return unused;
}

int main(int count, char **arguments) {
  pthread_t threads[most_threads];
  if (count != 4 || atoi(arguments[2]) > most_threads) return 2;
  mode = arguments[1];
  end = now() + atol(arguments[3]) * 1000000;
  for (int index = 0; index < atoi(arguments[2]); index++) pthread_create(&threads[index], NULL, run, NULL);
  for (int index = 0; index < atoi(arguments[2]); index++) pthread_join(threads[index], NULL);
  double all = (double)(chunks[0] + chunks[1] + chunks[2]);
  printf("{\"sixty\": %f, \"thirty\": %f, \"ten\": %f}\n", (double)chunks[0] / all, (double)chunks[1] / all,
         (double)chunks[2] / all);
  return 0;
}
