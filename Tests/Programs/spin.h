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

// Uses this much of the thread's CPU time, however busy the machine is.
#define SPIN(milliseconds) \
  for (double end_ = thread_milliseconds() + (milliseconds); thread_milliseconds() < end_;) WORK(100000)

#endif
