#define _GNU_SOURCE
#include "system.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { NANOSECONDS_PER_SECOND = 1000000000, LINE_BUFFER_BYTES = 16384 };

uint64_t now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (uint64_t)time.tv_sec * NANOSECONDS_PER_SECOND + (uint64_t)time.tv_nsec;
}

void *map_memory(size_t size) {
  long address = syscall(SYS_mmap, 0L, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1L, 0L);
  return address == -1 ? NULL : (void *)address;
}

void unmap_memory(void *start, size_t size) { syscall(SYS_munmap, start, size); }

void close_file(long file) { syscall(SYS_close, file); }

void pause_briefly(void) {
  struct timespec length = {.tv_nsec = NANOSECONDS_PER_SECOND / PAUSES_PER_SECOND};
  syscall(SYS_nanosleep, &length, NULL);
}

static void split_lines(long file, char *buffer, void (*use)(const char *line, size_t length)) {
  size_t held = 0;
  long count;
  while ((count = syscall(SYS_read, file, buffer + held, LINE_BUFFER_BYTES - held)) > 0) {
    char *line = buffer;
    char *end = buffer + held + count;
    char *newline;
    while ((newline = memchr(line, '\n', (size_t)(end - line)))) {
      use(line, (size_t)(newline + 1 - line));
      line = newline + 1;
    }
    held = (size_t)(end - line);
    memmove(buffer, line, held);
    if (held == LINE_BUFFER_BYTES) {
      use(buffer, held);
      held = 0;
    }
  }
  if (held) use(buffer, held);
}

void read_lines(const char *path, void (*use)(const char *line, size_t length)) {
  long file = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return;
  // The thread's own stack may be small. The byte after the buffer stays zero, and so ends any number in it.
  char *buffer = map_memory(LINE_BUFFER_BYTES + 1);
  if (buffer) {
    split_lines(file, buffer, use);
    unmap_memory(buffer, LINE_BUFFER_BYTES + 1);
  }
  close_file(file);
}

char *put_number(char *text, uint64_t number, unsigned radix) {
  if (number >= radix) text = put_number(text, number / radix, radix);
  *text = "0123456789abcdef"[number % radix];
  return text + 1;
}
