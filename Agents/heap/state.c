#define _GNU_SOURCE
#include "state.h"

#include <sys/mman.h>

#include "system.h"

static struct process before_start;
struct process *process = &before_start;
__thread struct thread self;

bool has_process_started(void) { return process != &before_start; }

bool start_process(void) {
  struct process *page = map_memory(sizeof *page);
  if (!page || madvise(page, sizeof *page, MADV_WIPEONFORK) != 0) return false;
  process = page;
  return true;
}
