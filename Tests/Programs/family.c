// Has a thread and a child when `ready` appears, and starts one more of each once `go` does. Each works for 200 ms.
#include <fcntl.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

static void wait_for_go(void) {
  while (access("go", F_OK) != 0) usleep(2000);
}

NOINLINE void *old_thread(void *unused) {
  wait_for_go();
  SPIN(200);
  return unused;
}

NOINLINE void *new_thread(void *unused) {
  SPIN(200);
  return unused;
}

NOINLINE void old_child(void) {
  wait_for_go();
  SPIN(200);
  _exit(0);
}

NOINLINE void new_child(void) {
  SPIN(200);
  _exit(0);
}

int main(void) {
  pthread_t first, second;
  if (fork() == 0) old_child();
  pthread_create(&first, NULL, old_thread, NULL);
  close(creat("ready", 0644));
  wait_for_go();
  if (fork() == 0) new_child();
  pthread_create(&second, NULL, new_thread, NULL);
  pthread_join(first, NULL);
  pthread_join(second, NULL);
  while (wait(NULL) > 0) continue;
  return 0;
}
