// threads COUNT: starts a thread every 200 µs, with a short-lived one between each two. `ready` appears at a quarter
// of them, and `all` at the end. Once `go` exists, 20 of them, evenly spread, each work for 30 ms under the name `busy`.
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "spin.h"

static pthread_barrier_t barrier;

static void *vanish(void *unused) { return unused; }

NOINLINE void *member(void *is_busy) {
  pthread_barrier_wait(&barrier);
  if (!is_busy) return NULL;
  pthread_setname_np(pthread_self(), "busy");
  SPIN(30);
  return NULL;
}

int main(int count, char **arguments) {
  int total = count > 1 ? atoi(arguments[1]) : 20;
  pthread_t *threads = calloc((size_t)total, sizeof *threads);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 1 << 16);
  pthread_barrier_init(&barrier, NULL, (unsigned)total + 1);
  for (int index = 0; index < total; index++) {
    pthread_t brief;
    pthread_create(&brief, &attributes, vanish, NULL);
    pthread_detach(brief);
    pthread_create(&threads[index], &attributes, member, index % (total / 20) == 0 ? threads : NULL);
    if (index == total / 4) close(creat("ready", 0644));
    usleep(200);
  }
  close(creat("all", 0644));
  while (access("go", F_OK) != 0) usleep(2000);
  pthread_barrier_wait(&barrier);
  for (int index = 0; index < total; index++) pthread_join(threads[index], NULL);
  return 0;
}
