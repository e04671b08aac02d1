// moved_code HOW [FILE]: runs `outer` from code that is not mapped from a file of its own.
//   copy       the program's text, replaced by an anonymous copy. With FILE, it creates that and works for longer
//   memfd      the library FILE, loaded from a memfd
//   closed     the same, for longer, and with that memfd closed
//   inside     the library in FILE at 12 KB, mapped by hand; its `outer` is at the address in $ENTRY
// With -DLIBRARY it is that library, which needs no relocations.
#define _GNU_SOURCE
#include "spin.h"

__attribute__((visibility("protected"))) NOINLINE void inner(unsigned long rounds) { WORK(rounds); }

NOINLINE void outer(unsigned long rounds) {
  inner(rounds);
  KEEP_FRAME();
}

#ifndef LIBRARY
#include <dlfcn.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

enum { page = 4096, library_offset = 3 * page };

extern char _init[], etext[];
// Where constants share the segment of the code, these make it go on past the copy.
const char constants[2 * page] = {1};

static void *copy_text(void) {
  uintptr_t start = (uintptr_t)_init / page * page;
  size_t size = ((uintptr_t)etext - start + page - 1) / page * page;
  void *copy = mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mremap(memcpy(copy, (void *)start, size), size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start);
  mprotect((void *)start, size, PROT_READ | PROT_EXEC);
  return outer;
}

static void *load_from_memory(const char *library, int closes) {
  char path[32];
  int file = memfd_create("library", 0);
  sendfile(file, open(library, O_RDONLY), NULL, 1 << 24);
  snprintf(path, sizeof path, "/proc/self/fd/%d", file);
  void *handle = dlopen(path, RTLD_NOW);
  if (closes) close(file);
  return dlsym(handle, "outer");
}

static void *map_from_archive(const char *archive) {
  char *start = mmap(NULL, 4 * page, PROT_READ, MAP_PRIVATE, open(archive, O_RDONLY), library_offset);
  size_t entry = strtoul(getenv("ENTRY"), NULL, 16);
  mprotect(start + entry / page * page, page, PROT_READ | PROT_EXEC);
  return start + entry;
}

int main(int count, char **arguments) {
  if (count < 2) return 2;
  int is_copy = strcmp(arguments[1], "copy") == 0;
  int is_closed = strcmp(arguments[1], "closed") == 0;
  int is_memfd = is_closed || strcmp(arguments[1], "memfd") == 0;
  void (*work)(unsigned long) =
      is_copy ? copy_text() : is_memfd ? load_from_memory(arguments[2], is_closed) : map_from_archive(arguments[2]);
  int is_attached = is_closed || (is_copy && count > 2 && creat(arguments[2], 0600) >= 0);
  // The recorder must read the code from the live process, and in the emulator it is slow to start.
  int milliseconds = is_attached ? 30000 : getenv("SHARK_TEST_EMULATED") ? 3000 : 300;
  for (double end = thread_milliseconds() + milliseconds; thread_milliseconds() < end;) work(1000000);
  return 0;
}
#endif
