// The allocator's functions. Each passes its call on to the next library that has it: glibc, jemalloc or another.
// A block is reported after it is handed out, and its release before it is handed back, so no two overlap.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "events.h"
#include "threads.h"

#define FUNCTION(name) __typeof__(name) *name

static struct {
  FUNCTION(malloc);
  FUNCTION(valloc);
  FUNCTION(pvalloc);
  FUNCTION(calloc);
  FUNCTION(aligned_alloc);
  FUNCTION(memalign);
  FUNCTION(realloc);
  FUNCTION(posix_memalign);
  FUNCTION(free);
} next;

enum { EARLY_BYTES = 4096, ALIGNMENT = _Alignof(max_align_t) };

// Looking the functions up can itself allocate, which is served from here.
static _Alignas(ALIGNMENT) char early[EARLY_BYTES];
static size_t early_used;

static bool is_early(void *block) { return (uintptr_t)block - (uintptr_t)early < sizeof early; }

static void *out_of_memory(void) {
  errno = ENOMEM;
  return NULL;
}

static void *allocate_early(size_t size) {
  if (size >= sizeof early - early_used) return out_of_memory();
  void *block = early + early_used;
  early_used += (size / ALIGNMENT + 1) * ALIGNMENT;
  return block;
}

#define FIND(name) next.name = (__typeof__(next.name))dlsym(RTLD_NEXT, #name)

// False only within its own first call, which comes before there are threads.
static bool has_next(void) {
  static bool is_looking;
  if (next.free) return true;
  if (is_looking) return false;
  is_looking = true;
  FIND(malloc);
  FIND(valloc);
  FIND(pvalloc);
  FIND(calloc);
  FIND(aligned_alloc);
  FIND(memalign);
  FIND(realloc);
  FIND(posix_memalign);
  FIND(free);
  return true;
}

#define ALLOCATE(size, call) \
  if (!has_next()) return allocate_early(size); \
  if (!enter()) return next.call; \
  void *block = next.call; \
  note_allocation(block, size, OWN_FRAME); \
  leave(); \
  return block

EXPORTED void *malloc(size_t size) { ALLOCATE(size, malloc(size)); }
EXPORTED void *valloc(size_t size) { ALLOCATE(size, valloc(size)); }
EXPORTED void *pvalloc(size_t size) { ALLOCATE(size, pvalloc(size)); }
EXPORTED void *calloc(size_t count, size_t size) { ALLOCATE(count * size, calloc(count, size)); }
EXPORTED void *aligned_alloc(size_t alignment, size_t size) { ALLOCATE(size, aligned_alloc(alignment, size)); }
EXPORTED void *memalign(size_t alignment, size_t size) { ALLOCATE(size, memalign(alignment, size)); }

EXPORTED int posix_memalign(void **block, size_t alignment, size_t size) {
  if (!has_next()) return ENOMEM;
  if (!enter()) return next.posix_memalign(block, alignment, size);
  int error = next.posix_memalign(block, alignment, size);
  if (!error) note_allocation(*block, size, OWN_FRAME);
  leave();
  return error;
}

EXPORTED void free(void *block) {
  if (!block || is_early(block) || !has_next()) return;
  if (!enter()) {
    if (self.is_listing_buffers) {
      note_runtime_buffer(block);
    } else {
      next.free(block);
    }
    return;
  }
  note_release(SHARK_HEAP_RELEASE, block, OWN_FRAME);
  next.free(block);
  leave();
}

// An early block's size is not kept, so all that could be part of it is copied.
static void *resize_early(void *old, size_t size) {
  void *block = has_next() ? next.malloc(size) : allocate_early(size);
  if (!block || !old) return block;
  size_t room = (size_t)(early + sizeof early - (char *)old);
  return memmove(block, old, size < room ? size : room);
}

static void *call_realloc(UNUSED void *context, void *old, size_t size) { return next.realloc(old, size); }

static void *resize(void *old, size_t size, const struct frame *own) {
  if (is_early(old) || !has_next()) return resize_early(old, size);
  if (!enter()) return next.realloc(old, size);
  void *block = note_resize(old, size, own, call_realloc, NULL);
  leave();
  return block;
}

EXPORTED void *realloc(void *old, size_t size) { return resize(old, size, OWN_FRAME); }

EXPORTED void *reallocarray(void *old, size_t count, size_t size) {
  size_t product;
  if (__builtin_mul_overflow(count, size, &product)) return out_of_memory();
  return resize(old, product, OWN_FRAME);
}
