// Marks regions through shark.h, with work before, between and after them. It waits until the file `go` exists.
#include <errno.h>
#include <unistd.h>

#include "../../Sources/CShark/include/shark.h"
#include "spin.h"

NOINLINE void outside(void) { SPIN(100); }
NOINLINE void inside(void) { SPIN(200); }

static void region(const char *label) {
  shark_start(label);
  inside();
  shark_stop();
  outside();
}

int main(void) {
  while (access("go", F_OK) != 0) usleep(2000);
  errno = 1234;
  outside();
  region("parse");
  region("parse");
  region(NULL);
  region("../escape");
  return errno == 1234 ? 0 : 1;
}
