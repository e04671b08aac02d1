// Growing buffers, and readers that stay in bounds.
#include "agent.h"

#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

void put(struct buffer *buffer, const void *bytes, size_t size) {
  if (!buffer->has_failed && size > buffer->capacity - buffer->size) {
    size_t capacity = 2 * (buffer->size + size) + 1024;
    uint8_t *larger = realloc(buffer->bytes, capacity);
    if (larger) buffer->bytes = larger, buffer->capacity = capacity;
    else buffer->has_failed = true;
  }
  if (buffer->has_failed || !size) return;
  memcpy(buffer->bytes + buffer->size, bytes, size);
  buffer->size += size;
}

void put_word(struct buffer *buffer, uint64_t word) { put(buffer, &word, sizeof word); }

void put_text(struct buffer *buffer, const char *characters, size_t length) {
  put(buffer, characters, length);
  put(buffer, "", 1);
}

void set_number(struct buffer *buffer, size_t offset, unsigned size, uint32_t value) {
  for (; size && !buffer->has_failed; value >>= 8) buffer->bytes[offset + --size] = (uint8_t)value;
}

void put_number(struct buffer *buffer, unsigned size, uint32_t value) {
  put(buffer, &value, size);
  set_number(buffer, buffer->size - size, size, value);
}

struct reader take(struct reader *reader, size_t size) {
  if (reader->has_failed || size > (size_t)(reader->end - reader->next)) {
    reader->has_failed = true;
    return (struct reader){reader->end, reader->end, true};
  }
  reader->next += size;
  return (struct reader){reader->next - size, reader->next, false};
}

uint32_t take_number(struct reader *reader, unsigned size) {
  uint32_t value = 0;
  for (struct reader part = take(reader, size); part.next < part.end;) value = value << 8 | *part.next++;
  return value;
}

void put_rest(struct buffer *buffer, struct reader reader) { put(buffer, reader.next, (size_t)(reader.end - reader.next)); }

size_t copy_safely(void *to, uintptr_t from, size_t size) {
  ssize_t count = process_vm_readv(getpid(), &(struct iovec){to, size}, 1, &(struct iovec){(void *)from, size}, 1, 0);
  return count < 0 ? 0 : (size_t)count;
}
