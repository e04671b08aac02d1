// Makes 500 allocations that it frees and 77 that it leaks. With an argument, it first waits until that file is there.
#include <stdlib.h>
#include <unistd.h>

#include "spin.h"

static void *volatile block;

NOINLINE void churn(void) {
  block = malloc(100);
  free(block);
  KEEP_FRAME();
}

NOINLINE void leak(void) { block = malloc(1000); }

int main(int count, char **arguments) {
  while (count > 1 && access(arguments[1], F_OK) != 0) usleep(10000);
  for (int round = 0; round < 500; round++) churn();
  for (int round = 0; round < 77; round++) leak();
  return 0;
}
