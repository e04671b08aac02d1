// The C library's own calls never come here, and another allocator's come from inside the agent, so neither is reported.
// A mapping is reported after it is made, and its end before, so no two overlap.
#define _GNU_SOURCE
#include "mappings.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "events.h"
#include "threads.h"

static void *map_directly(void *start, size_t size, int protection, int flags, int file, off_t offset) {
  return (void *)syscall(SYS_mmap, start, size, (long)protection, (long)flags, (long)file, offset);
}

static int unmap_directly(void *start, size_t size) { return (int)syscall(SYS_munmap, start, size); }

static __typeof__(mmap) *next_mmap = map_directly;
static __typeof__(munmap) *next_munmap = unmap_directly;
static __typeof__(mremap) *next_mremap;
static size_t page_size;

void trace_mappings(void) {
  next_mmap = (__typeof__(mmap) *)dlsym(RTLD_NEXT, "mmap");
  next_munmap = (__typeof__(munmap) *)dlsym(RTLD_NEXT, "munmap");
  next_mremap = (__typeof__(mremap) *)dlsym(RTLD_NEXT, "mremap");
  STORE(page_size, (size_t)getpagesize());
}

static bool enter_for_mapping(void) { return LOAD(page_size) && enter(); }
static size_t whole_pages(size_t size) { return (size + page_size - 1) & ~(page_size - 1); }

// The kernel refuses any other at once.
static bool is_plausible(void *start, size_t size) {
  const uintptr_t address_limit = (uintptr_t)1 << USER_ADDRESS_BITS;
  return (uintptr_t)start % page_size == 0 && size < address_limit && (uintptr_t)start <= address_limit - size;
}

static void *map(void *start, size_t size, int protection, int flags, int file, off_t offset, const struct frame *own) {
  if (!enter_for_mapping()) return next_mmap(start, size, protection, flags, file, offset);
  void *mapping = next_mmap(start, size, protection, flags, file, offset);
  uint32_t anonymous = protection == PROT_NONE ? SHARK_HEAP_RESERVED : SHARK_HEAP_ANONYMOUS;
  uint32_t backing = flags & MAP_ANONYMOUS ? anonymous : SHARK_HEAP_FILE;
  if (mapping != MAP_FAILED && mapping) note_mapping(mapping, whole_pages(size), backing, own);
  leave();
  return mapping;
}

EXPORTED void *mmap(void *start, size_t size, int protection, int flags, int file, off_t offset) {
  return map(start, size, protection, flags, file, offset, OWN_FRAME);
}

EXPORTED void *mmap64(void *start, size_t size, int protection, int flags, int file, off64_t offset) {
  return map(start, size, protection, flags, file, offset, OWN_FRAME);
}

EXPORTED int munmap(void *start, size_t size) {
  if (!enter_for_mapping()) return next_munmap(start, size);
  if (is_plausible(start, size)) note_unmapping(start, whole_pages(size), 0);
  int result = next_munmap(start, size);
  leave();
  return result;
}

static void *remap(void *old, size_t old_size, size_t size, int flags, void *wanted) {
  if (next_mremap) return next_mremap(old, old_size, size, flags, wanted);
  return (void *)syscall(SYS_mremap, old, old_size, size, (long)flags, wanted);
}

EXPORTED void *mremap(void *old, size_t old_size, size_t size, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  void *wanted = flags & (MREMAP_FIXED | MREMAP_DONTUNMAP) ? va_arg(rest, void *) : NULL;
  va_end(rest);
  if (!enter_for_mapping()) return remap(old, old_size, size, flags, wanted);
  bool moves = is_plausible(old, old_size) && !(flags & MREMAP_DONTUNMAP);
  if (moves) note_unmapping(old, whole_pages(old_size), SHARK_HEAP_MOVING);
  void *mapping = remap(old, old_size, size, flags, wanted);
  if (mapping != MAP_FAILED) {
    note_mapping(mapping, whole_pages(size), SHARK_HEAP_MOVED, OWN_FRAME);
  } else if (moves) {
    note_unmapping(NULL, 0, SHARK_HEAP_MOVE_FAILED);
  }
  leave();
  return mapping;
}
