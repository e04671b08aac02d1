// A child works, and then becomes the program in the arguments.
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

NOINLINE void before_exec(void) { SPIN(200); }

int main(int count, char **arguments) {
  if (count > 1 && fork() == 0) {
    before_exec();
    execv(arguments[1], arguments + 1);
  }
  wait(NULL);
  return 0;
}
