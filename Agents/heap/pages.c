#define _GNU_SOURCE
#include "pages.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { INVALID_OPERATION = -1 };

bool try_page(uintptr_t page) {
  if (!page) return false;
  // The kernel reads the mask before it finds the operation invalid, and so changes nothing.
  long result = syscall(SYS_rt_sigprocmask, INVALID_OPERATION, page << PAGE_BITS, NULL, sizeof(uint64_t));
  if (result == 0 || errno != EINVAL) return false;
  self.readable[page % READABLE_PAGES] = page;
  return true;
}
