// Starts threads and processes until there is a file `stop`, and prints how many. Each calls `work` once.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static __attribute__((noipa)) void *work(void *unused) {
  void *volatile block = malloc(100);
  free(block);
  char *page = mmap(NULL, 4096, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  *(volatile char *)page = 1;
  munmap(page, 4096);
  for (volatile int round = 0; round < 500000; round++) {}
  getpgrp();
  return unused;
}

int main(int count, char **arguments) {
  if (count > 1) return work(NULL) != NULL;
  long rounds = 0;
  for (; access("stop", F_OK) != 0; rounds++) {
    pthread_t thread;
    int status = 1;
    if (pthread_create(&thread, NULL, work, NULL) || pthread_join(thread, NULL)) return 1;
    pid_t child = fork();
    if (child == 0) _exit(execl(arguments[0], arguments[0], "child", NULL));
    if (waitpid(child, &status, 0) != child || status) return 1;
    usleep(25000);
  }
  printf("%ld\n", 2 * rounds);
  return 0;
}
