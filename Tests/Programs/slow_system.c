// For each trace rule, a mode that has the problem and one that does not. Usage: slow_system MODE.
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "spin.h"

static char buffer[1 << 16];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int there[2], back[2];

NOINLINE void write_pieces(size_t size) {
  int file = open("pieces", O_WRONLY | O_CREAT | O_TRUNC, 0600);
  for (size_t done = 0; done < 80000; done += size) {
    if (write(file, buffer, size) < 0) _exit(1);
  }
}

NOINLINE void look_for_file(int times) {
  for (int i = 0; i < times; i++) {
    if (access("no/such/file", F_OK) == 0) _exit(1);
  }
}

NOINLINE void *take_turns(void *is_shared) {
  for (int i = 0; i < 60; i++) {
    if (is_shared) pthread_mutex_lock(&lock);
    usleep(500);
    if (is_shared) pthread_mutex_unlock(&lock);
    usleep(100);
  }
  return NULL;
}

NOINLINE void *answer(void *unused) {
  char piece[128];
  while (read(there[0], piece, sizeof piece) > 0 && write(back[1], piece, sizeof piece) > 0) continue;
  return unused;
}

NOINLINE void ask(int times) {
  pthread_t thread;
  if (pipe(there) || pipe(back) || pthread_create(&thread, NULL, answer, NULL)) _exit(1);
  for (int i = 0; i < times; i++) {
    if (write(there[1], buffer, 128) < 0 || read(back[0], buffer, 128) < 0) _exit(1);
  }
}

NOINLINE void touch_pages(int gives_back) {
  volatile char *pages = mmap(NULL, 100 << 12, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (int round = 0; round < 100; round++) {
    for (int page = 0; page < 100; page++) pages[page << 12] = 1;
    if (gives_back) madvise((void *)pages, 100 << 12, MADV_DONTNEED);
  }
}

int main(int count, char **arguments) {
  const char *mode = count > 1 ? arguments[1] : "";
  pthread_t threads[3];
  if (strcmp(mode, "healthy") == 0) {
    write_pieces(8000);
    look_for_file(10);
    ask(20);
    touch_pages(0);
  }
  if (strcmp(mode, "writes") == 0) write_pieces(8);
  if (strcmp(mode, "fails") == 0) look_for_file(10000);
  if (strcmp(mode, "asks") == 0) ask(5000);
  if (strcmp(mode, "faults") == 0) touch_pages(1);
  if (strcmp(mode, "locks") == 0 || strcmp(mode, "healthy") == 0) {
    for (int i = 0; i < 3; i++) pthread_create(&threads[i], NULL, take_turns, mode[0] == 'l' ? &lock : NULL);
    for (int i = 0; i < 3; i++) pthread_join(threads[i], NULL);
  }
  return 0;
}
