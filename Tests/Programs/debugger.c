// Has children that ask to be traced, and busy children that it attaches to, and prints how often that failed.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

int main(int count, char **arguments) {
  int faults = 0;
  for (int rounds = count > 1 ? atoi(arguments[1]) : 100; rounds > 0; rounds--) {
    int status;
    pid_t child = fork();
    if (child == 0) _exit(ptrace(PTRACE_TRACEME, 0, NULL, NULL) != 0);
    faults += waitpid(child, &status, 0) != child || status != 0;

    child = fork();
    while (child == 0) WORK(1000);
    usleep(5000);
    faults += ptrace(PTRACE_SEIZE, child, NULL, NULL) != 0;
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
  }
  printf("%d\n", faults);
  return 0;
}
