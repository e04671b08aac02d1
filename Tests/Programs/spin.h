// Work of a known size, for programs whose right profile is known by construction.
#ifndef SPIN_H
#define SPIN_H

#include <time.h>

#define NOINLINE __attribute__((noinline))
#define ALWAYS_INLINE static inline __attribute__((always_inline))
// After a call, it keeps the compiler from turning that call into a jump.
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")

ALWAYS_INLINE double thread_milliseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

// Macros, so that the work is in the calling function itself.
#define WORK(rounds) \
  for (unsigned long round_ = 0, value_ = 1; round_ < (rounds); round_++) { \
    value_ = value_ * 6364136223846793005ul + round_; \
    __asm__ volatile("" : "+r"(value_)); \
  }

#ifdef TIMED
#include <stdio.h>

// The nanoseconds that a program of one thread has spent in SPIN, by its own clocks. A step that used far too much CPU time
// was held up by a virtual machine's host. It counts as wall time only, since a timer may or may not see it.
static struct {
  long ran, wall, last_ran, last_wall;
} spun;

enum { LONGEST_STEP = 500000 };

ALWAYS_INLINE long time_since(long *last, clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  long before = *last;
  *last = time.tv_sec * 1000000000 + time.tv_nsec;
  return *last - before;
}

ALWAYS_INLINE void note_step(int is_first) {
  long ran = time_since(&spun.last_ran, CLOCK_THREAD_CPUTIME_ID);
  long wall = time_since(&spun.last_wall, CLOCK_MONOTONIC);
  if (is_first) return;
  spun.wall += wall;
  spun.ran += ran < LONGEST_STEP ? ran : 0;
}

__attribute__((destructor)) static void write_spun(void) {
  FILE *file = fopen("spun.json", "w");
  fprintf(file, "{\"ran\": %ld, \"wall\": %ld}\n", spun.ran, spun.wall);
  fclose(file);
}
#else
#define note_step(is_first) ((void)0)
#endif

// Uses this much of the thread's CPU time, however busy the machine is.
#define SPIN(milliseconds) \
  for (double end_ = (note_step(1), thread_milliseconds() + (milliseconds)); thread_milliseconds() < end_; note_step(0)) \
  WORK(100000)

// In an emulator, a program takes so long to start and end that its work must be longer too. It needs <stdlib.h>.
#define SLOWNESS (getenv("SHARK_TEST_EMULATED") ? 8 : 1)

#endif
