// The native half of java/demo/Native.java: 300 ms of CPU time.
#include <time.h>

static volatile unsigned long sink;

__attribute__((noinline)) static void below_jni(void) {
  for (int i = 0; i < 1000000; i++) sink += (unsigned long)i;
}

static double seconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

void Java_demo_Native_spin(void) {
  for (double end = seconds() + 0.3; seconds() < end;) below_jni();
}
