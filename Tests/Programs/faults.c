// Faults in 3,000 fresh pages, copies 500 on write, and reads 40 places of a file from the disk and then the cache.
#define _GNU_SOURCE
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "spin.h"

// Far enough apart that the kernel does not map one place along with another.
enum { page = 4096, stride = 2 << 20, places = 40 };

static char *map(long size, int flags, int file) {
  char *memory = mmap(0, (size_t)size, PROT_READ | PROT_WRITE, flags, file, 0);
  madvise(memory, (size_t)size, MADV_NOHUGEPAGE);
  madvise(memory, (size_t)size, MADV_RANDOM);
  return memory;
}

#define TOUCH(name, count, step, action) \
  NOINLINE void name(volatile char *memory) { \
    for (long index = 0; index < (count); index++) action memory[index * (step)]; \
  }
#define STORE(name, count, step, value) \
  NOINLINE void name(volatile char *memory) { \
    for (long index = 0; index < (count); index++) memory[index * (step)] = (value); \
  }

STORE(touch_fresh, 3000, page, 1)
STORE(touch_moved, 700, page, 2)
STORE(write_copy, 500, page, 3)
TOUCH(read_cold, places, stride, (void))
TOUCH(read_warm, places, stride, (void)!)

int main(void) {
  static char block[page] = {1};
  int file = open("data", O_RDWR | O_CREAT, 0600);
  for (long place = 0; place < places; place++) (void)!pwrite(file, block, page, place * stride);
  fsync(file);
  posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
  read_cold(map((long)places * stride, MAP_PRIVATE, file));
  char *warm = map((long)places * stride, MAP_PRIVATE, file);
  read_warm(warm);
  for (long place = 0; place < 500; place++) (void)!pwrite(file, block, page, place * page);
  write_copy(map(500 * page, MAP_PRIVATE, file));
  touch_fresh(map(3000 * page, MAP_PRIVATE | MAP_ANONYMOUS, -1));
  // Anonymous memory, moved to where the file was.
  char *small = map(page, MAP_PRIVATE | MAP_ANONYMOUS, -1);
  touch_moved(mremap(small, page, 700 * page, MREMAP_MAYMOVE | MREMAP_FIXED, warm));
  return 0;
}
