#define _GNU_SOURCE
#include "ring.h"

#include <errno.h>
#include <string.h>

#include "family.h"
#include "state.h"
#include "system.h"

static bool has_room(struct shark_heap_ring *ring, uint64_t end) {
  return end <= LOAD(ring->tail) + SHARK_HEAP_SLOTS && LOAD(ring->is_open);
}

// Waits until the slots before `end` are free. Once the recorder has finished or died, the program runs on untraced.
NOINLINE static bool wait_for_room(struct shark_heap_ring *ring, uint64_t end) {
  int saved = errno;
  struct wait wait = {0};
  while (LOAD(process->connection) != GIVEN_UP && !has_room(ring, end)) {
    if (LOAD(ring->is_open) && wait_for_recorder(&wait)) continue;
    if (EXCHANGE(process->connection, GIVEN_UP) != GIVEN_UP) count_obstacle(SHARK_HEAP_CUT_OFF);
  }
  errno = saved;
  return LOAD(process->connection) != GIVEN_UP;
}

bool claim(unsigned count, uint64_t *first) {
  struct shark_heap_ring *ring = process->ring;
  // A signal handler may have forked since `enter`.
  if (!ring) return false;
  *first = ADD(ring->head, count);
  return has_room(ring, *first + count) || wait_for_room(ring, *first + count);
}

void fill(uint64_t index, unsigned kind, uint32_t detail, uint64_t first, uint64_t second, uint64_t third) {
  if (!process->ring) return;
  struct shark_heap_slot *slots = (struct shark_heap_slot *)((char *)process->ring + SHARK_HEAP_HEADER_BYTES);
  struct shark_heap_slot *slot = slots + index % SHARK_HEAP_SLOTS;
  slot->words[0] = first;
  slot->words[1] = second;
  slot->words[2] = third;
  uint64_t header = (index / SHARK_HEAP_SLOTS + 1) & SHARK_HEAP_LAP_MASK;
  header |= kind << SHARK_HEAP_KIND_SHIFT;
  header |= self.tid << SHARK_HEAP_THREAD_SHIFT;
  header |= (uint64_t)detail << SHARK_HEAP_DETAIL_SHIFT;
  STORE(slot->header, header);
}

void send_event(unsigned kind, uint32_t detail, const void *address) {
  uint64_t time = now();
  uint64_t index;
  if (claim(1, &index)) fill(index, kind, detail, time, (uintptr_t)address, 0);
}

void send_text(const char *text, size_t length) {
  uint64_t index;
  while (length && claim(1, &index)) {
    uint64_t words[SLOT_WORDS] = {0};
    size_t count = length < sizeof words ? length : sizeof words;
    memcpy(words, text, count);
    fill(index, SHARK_HEAP_TEXT, (uint32_t)count, words[0], words[1], words[2]);
    text += count;
    length -= count;
  }
}

void end_note(unsigned note) { send_event(SHARK_HEAP_NOTE, note, NULL); }

void send_string(const char *text, unsigned note) {
  if (text) send_text(text, strlen(text));
  end_note(note);
}

void send_file(const char *path, unsigned note) {
  read_lines(path, send_text);
  end_note(note);
}
