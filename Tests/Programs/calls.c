// Makes 12,345 calls of getppid and 77 opens that fail; with an argument, that many calls of getppid.
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "spin.h"

NOINLINE void ask_parent(long count) {
  while (count--) getppid();
  KEEP_FRAME();
}

NOINLINE void open_missing(void) {
  for (int round = 0; round < 77; round++) open("/nonexistent/file", O_RDONLY);
  KEEP_FRAME();
}

NOINLINE void nap(void) {
  usleep(50000);
  KEEP_FRAME();
}

int main(int count, char **arguments) {
  open_missing();
  ask_parent(count > 1 ? atol(arguments[1]) : 12345);
  nap();
  SPIN(50);
  return 0;
}
