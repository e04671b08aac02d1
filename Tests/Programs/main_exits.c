// The main thread exits at once. Another works for 300 ms once the file `go` exists.
#include <pthread.h>
#include <unistd.h>

#include "spin.h"

NOINLINE void *survivor(void *unused) {
  while (access("go", F_OK) != 0) usleep(2000);
  SPIN(300);
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, survivor, NULL);
  pthread_exit(NULL);
}
