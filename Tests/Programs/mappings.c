// Leaks memory that it maps by itself, beside more that it maps, touches and gives back.
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "spin.h"

enum { MEGABYTE = 1 << 20 };

ALWAYS_INLINE char *map(size_t size) {
  char *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return memset(start, 1, size);
}

NOINLINE void leaks(void) { map(MEGABYTE); KEEP_FRAME(); }
NOINLINE void churns(void) { munmap(map(4 * MEGABYTE), 4 * MEGABYTE); KEEP_FRAME(); }
NOINLINE void trims(void) { munmap(map(4 * MEGABYTE) + MEGABYTE, MEGABYTE); KEEP_FRAME(); }
NOINLINE void *starts_small(void) { return map(MEGABYTE) + 1; }
NOINLINE void grows(char *old) { mremap(old, MEGABYTE, 5 * MEGABYTE, MREMAP_MAYMOVE); KEEP_FRAME(); }
NOINLINE void fails_to_grow(void) { mremap(map(2 * MEGABYTE), 2 * MEGABYTE, 1ul << 60, 0); KEEP_FRAME(); }
NOINLINE void maps_file(void) { mmap(NULL, 100, PROT_READ, MAP_PRIVATE, open("/bin/sh", O_RDONLY), 0); KEEP_FRAME(); }
void *volatile block;
NOINLINE void allocates(void) { block = malloc(8 * MEGABYTE); }

int main(void) {
  for (int round = 0; round < 40; round++) {
    leaks();
    churns();
    // The recorder writes these before their ends come.
    if (round == 20) usleep(1200000);
  }
  trims();
  grows((char *)starts_small() - 1);
  fails_to_grow();
  maps_file();
  allocates();
  free(block);
  return 0;
}
