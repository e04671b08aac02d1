// Sleeps 150 times, and then prints how long the kernel says that it has waited for a CPU, in nanoseconds.
#include <stdio.h>
#include <unistd.h>

static long waited(void) {
  long nanoseconds = -1;
  FILE *file = fopen("/proc/self/schedstat", "r");
  if (!file || fscanf(file, "%*d %ld", &nanoseconds) != 1) _exit(1);
  fclose(file);
  return nanoseconds;
}

int main(void) {
  for (int round = 0; round < 150; round++) usleep(1000);
  printf("%ld\n", waited());
  return 0;
}
