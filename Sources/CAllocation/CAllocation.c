#include "CAllocation.h"

#include <errno.h>
#include <stddef.h>

void *__real_malloc(size_t size);
void *__real_aligned_alloc(size_t alignment, size_t size);
int __real_posix_memalign(void **block, size_t alignment, size_t size);
// std::set_new_handler
void (*_ZSt15set_new_handlerPFvvE(void (*handler)(void)))(void);

static void (*on_failure)(void);

void shark_on_failed_allocation(void (*handler)(void)) {
  on_failure = handler;
  _ZSt15set_new_handlerPFvvE(handler);
}

static void *checked(void *block) {
  if (!block && on_failure) on_failure();
  return block;
}

void *__wrap_malloc(size_t size) { return checked(__real_malloc(size)); }

void *__wrap_aligned_alloc(size_t alignment, size_t size) { return checked(__real_aligned_alloc(alignment, size)); }

int __wrap_posix_memalign(void **block, size_t alignment, size_t size) {
  int code = __real_posix_memalign(block, alignment, size);
  if (code == ENOMEM) checked(NULL);
  return code;
}
