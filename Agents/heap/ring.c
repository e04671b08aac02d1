// Writes slots into the ring.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent.h"

// Waits until the slots before `end` are free. Once the recorder has finished or died, the program runs on untraced.
static bool wait_for_room(struct shark_heap_ring *ring, uint64_t end) {
  int saved = errno;
  for (unsigned tries = 1; LOAD(process->connection) != GIVEN_UP; tries++) {
    if (LOAD(ring->is_closed) || (tries % 128 == 0 && !is_recorder_alive())) STORE(process->connection, GIVEN_UP);
    else if (end <= LOAD(ring->tail) + SHARK_HEAP_SLOTS) break;
    else pause_briefly();
  }
  errno = saved;
  return LOAD(process->connection) != GIVEN_UP;
}

bool claim(unsigned count, uint64_t *first) {
  struct shark_heap_ring *ring = process->ring;
  // A signal handler may have forked since `enter`.
  if (!ring) return false;
  *first = __atomic_fetch_add(&ring->head, count, __ATOMIC_ACQ_REL);
  return (*first + count <= LOAD(ring->tail) + SHARK_HEAP_SLOTS && !LOAD(ring->is_closed)) ||
         wait_for_room(ring, *first + count);
}

void fill(uint64_t index, unsigned kind, uint32_t detail, uint64_t first, uint64_t second, uint64_t third) {
  if (!process->ring) return;
  struct shark_heap_slot *slot = (struct shark_heap_slot *)(process->ring + 1) + index % SHARK_HEAP_SLOTS;
  slot->words[0] = first;
  slot->words[1] = second;
  slot->words[2] = third;
  STORE(slot->header, ((index / SHARK_HEAP_SLOTS + 1) & 63) | kind << 6 | self.tid << 10 | (uint64_t)detail << 32);
}

void send_event(unsigned kind, uint32_t detail, const void *address) {
  uint64_t time = now(), index;
  if (claim(1, &index)) fill(index, kind, detail, time, (uintptr_t)address, 0);
}

void send_text(const char *text, size_t length) {
  uint64_t index;
  for (size_t done = 0; done < length && claim(1, &index); done += 24) {
    uint64_t words[3] = {0};
    size_t count = length - done < sizeof words ? length - done : sizeof words;
    memcpy(words, text + done, count);
    fill(index, SHARK_HEAP_TEXT, (uint32_t)count, words[0], words[1], words[2]);
  }
}

void read_lines(const char *path, void (*use)(const char *line, size_t length)) {
  enum { SIZE = 16384 };
  // The thread's own stack may be small.
  char *buffer = map_memory(SIZE);
  long file = buffer ? syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC) : -1, count;
  size_t held = 0;
  while (file >= 0 && (count = syscall(SYS_read, file, buffer + held, SIZE - held)) > 0) {
    char *line = buffer, *end = buffer + held + count;
    for (char *newline; (newline = memchr(line, '\n', (size_t)(end - line))); line = newline + 1)
      use(line, (size_t)(newline + 1 - line));
    held = (size_t)(end - line);
    memmove(buffer, line, held);
    if (held == SIZE) use(buffer, held), held = 0;
  }
  if (held) use(buffer, held);
  if (file >= 0) syscall(SYS_close, file);
  if (buffer) syscall(SYS_munmap, buffer, (size_t)SIZE);
}

void send_file(const char *path, unsigned note) {
  read_lines(path, send_text);
  send_event(SHARK_HEAP_NOTE, note, NULL);
}
