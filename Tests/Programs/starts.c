// starts COUNT: starts and joins that many threads, one at a time, and prints the median microseconds of CPU time that
// starting one took.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "spin.h"

static void *vanish(void *unused) { return unused; }

static int compare(const void *left, const void *right) {
  double difference = *(const double *)left - *(const double *)right;
  return (difference > 0) - (difference < 0);
}

int main(int count, char **arguments) {
  size_t total = count > 1 ? strtoul(arguments[1], NULL, 10) : 100;
  double *times = calloc(total, sizeof *times);
  for (size_t index = 0; index < total; index++) {
    pthread_t thread;
    double start = thread_milliseconds();
    if (pthread_create(&thread, NULL, vanish, NULL) != 0) return 1;
    times[index] = thread_milliseconds() - start;
    pthread_join(thread, NULL);
  }
  qsort(times, total, sizeof *times, compare);
  printf("%.1f\n", 1000 * times[total / 2]);
  return 0;
}
