// A server whose two workers write titles over their arguments, and work for 100 and 300 ms.
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

NOINLINE void serve(int milliseconds) { SPIN(milliseconds); }

int main(int count, char **arguments) {
  const char *titles[] = {"titles: writer", "titles: reader shop"};
  char *end = arguments[count - 1] + strlen(arguments[count - 1]);
  for (int worker = 0; worker < 2; worker++) {
    if (fork() != 0) continue;
    strncpy(arguments[0], titles[worker], (size_t)(end - arguments[0]));
    serve(100 + 200 * worker);
    // It stays for long enough to be seen on a busy machine.
    return usleep(500000);
  }
  while (wait(NULL) > 0) continue;
  return 0;
}
