// burst THREADS: once `go` exists, starts that many threads, which each wait for `work` and then leak 10 blocks. With no
// threads, it allocates and frees 40,000 blocks at once. It makes `started` and `finished`, and exits when `end` exists.
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "spin.h"

enum { MOST_THREADS = 100 };

void *volatile block;

static void await(const char *file) {
  while (access(file, F_OK) != 0) usleep(5000);
}

NOINLINE void *leak(void *unused) {
  await("work");
  for (int round = 0; round < 10; round++) block = malloc(100);
  return unused;
}

NOINLINE void churn(void) {
  for (int round = 0; round < 40000; round++) free(block = malloc(100));
}

int main(int count, char **arguments) {
  int total = count > 1 ? atoi(arguments[1]) % MOST_THREADS : 0;
  pthread_t threads[MOST_THREADS];
  await("go");
  for (int index = 0; index < total; index++) pthread_create(&threads[index], NULL, leak, NULL);
  close(creat("started", 0644));
  if (total == 0) churn();
  for (int index = 0; index < total; index++) pthread_join(threads[index], NULL);
  close(creat("finished", 0644));
  await("end");
  return 0;
}
