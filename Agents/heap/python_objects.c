// Python passes a large block on to malloc. The thread is inside the agent by then, so that block counts once.
#include "python_objects.h"

#include "events.h"
#include "recorder.h"
#include "threads.h"

// PyMemAllocatorEx.
struct allocator {
  void *context;
  void *(*allocate)(void *context, size_t size);
  void *(*allocate_zeroed)(void *context, size_t count, size_t size);
  void *(*resize)(void *context, void *block, size_t size);
  void (*release)(void *context, void *block);
};

// PYMEM_DOMAIN_MEM and PYMEM_DOMAIN_OBJ. The raw domain is malloc itself.
enum domain { BUFFERS = 1, OBJECTS = 2, DOMAIN_COUNT };

extern void PyMem_GetAllocator(enum domain domain, struct allocator *allocator) __attribute__((weak));
extern void PyMem_SetAllocator(enum domain domain, struct allocator *allocator) __attribute__((weak));

static struct allocator originals[DOMAIN_COUNT];

static void *allocate(void *context, size_t size) {
  const struct allocator *next = context;
  if (!enter()) return next->allocate(next->context, size);
  void *block = next->allocate(next->context, size);
  note_allocation(block, size, OWN_FRAME);
  leave();
  return block;
}

static void *allocate_zeroed(void *context, size_t count, size_t size) {
  const struct allocator *next = context;
  if (!enter()) return next->allocate_zeroed(next->context, count, size);
  void *block = next->allocate_zeroed(next->context, count, size);
  note_allocation(block, count * size, OWN_FRAME);
  leave();
  return block;
}

static void *resize(void *context, void *old, size_t size) {
  const struct allocator *next = context;
  if (!enter()) return next->resize(next->context, old, size);
  void *block = note_resize(old, size, OWN_FRAME, next->resize, next->context);
  leave();
  return block;
}

static void release(void *context, void *block) {
  const struct allocator *next = context;
  bool is_traced = block && enter();
  if (is_traced) note_release(SHARK_HEAP_RELEASE, block, OWN_FRAME);
  next->release(next->context, block);
  if (is_traced) leave();
}

void trace_python_objects(void) {
  if (!(options & SHARK_HEAP_WITH_PYTHON_OBJECTS) || !PyMem_GetAllocator || !PyMem_SetAllocator) return;
  for (enum domain domain = BUFFERS; domain <= OBJECTS; domain++) {
    PyMem_GetAllocator(domain, &originals[domain]);
    PyMem_SetAllocator(domain, &(struct allocator){&originals[domain], allocate, allocate_zeroed, resize, release});
  }
}
