// Marks its work with signposts. The first argument chooses:
//   requests   20 requests of 5 ms, of which two take 80 ms more; a job that another thread ends; a forked child
//   overlap    two requests at once on one thread
//   sleepy     a request that sleeps for 100 ms
//   steady N   requests of N ms for half a second of CPU time
//   forever    a request every few milliseconds; it creates the file `ready`
//   strict     a million signposts, while any system call would kill it
//   burst      a million signposts
#include <fcntl.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../Sources/CShark/include/shark.h"
#include "spin.h"

NOINLINE void usual(double milliseconds) { SPIN(milliseconds); }
NOINLINE void rare(void) { SPIN(80); }
NOINLINE void between(void) { SPIN(4); }

NOINLINE void request(long number, double milliseconds, int is_slow) {
  shark_begin4("request", 0, number, -1, 0, 1L << 40);
  usual(milliseconds);
  if (is_slow) rare();
  shark_end("request", 0);
}

NOINLINE void *finish_job(void *unused) {
  SPIN(30);
  shark_end("job", 7);
  return unused;
}

int main(int count, char **arguments) {
  const char *shape = count > 1 ? arguments[1] : "requests";
  if (!strcmp(shape, "requests")) {
    pthread_t thread;
    for (long number = 0; number < 20; number++) {
      request(number, 5, number % 10 == 9);
      shark_point("idle");
      between();
    }
    shark_begin("job", 7);
    pthread_create(&thread, 0, finish_job, 0);
    pthread_join(thread, 0);
    if (fork() == 0) return shark_point4("child", 1, 2, 3, 4), 0;
    wait(0);
    shark_begin("never", 0);
  }
  if (!strcmp(shape, "overlap")) {
    for (unsigned long id = 1; id <= 2; id++) shark_begin("request", id);
    usual(20);
    for (unsigned long id = 1; id <= 2; id++) shark_end("request", id);
  }
  if (!strcmp(shape, "sleepy")) {
    shark_begin("request", 0);
    usleep(100000);
    shark_end("request", 0);
  }
  while (!strcmp(shape, "steady") && thread_milliseconds() < 500) request(0, atof(arguments[2]), 0);
  while (!strcmp(shape, "forever")) {
    request(0, 2, 0);
    close(creat("ready", 0666));
  }
  if (!strcmp(shape, "strict") || !strcmp(shape, "burst")) {
    shark_point("first");
    if (!strcmp(shape, "strict") && prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) != 0) return 1;
    for (long number = 1; number < 1000000; number++) shark_point("tick");
    syscall(SYS_exit, 0);
  }
  return 0;
}
