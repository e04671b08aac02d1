// Touches 40,000 pages, each under a stack of its own.
#include <sys/mman.h>

#include "spin.h"

enum { PAGES = 40000, PAGE = 4096, DEPTH = 16 };

static char *memory;

NOINLINE void left(int page, int depth);
NOINLINE void right(int page, int depth);

// The bits of the page's number choose the path.
#define DESCEND(mark) \
  if (depth == DEPTH) memory[(long)page * PAGE] = (mark); \
  else if (page >> depth & 1) left(page, depth + 1); \
  else right(page, depth + 1); \
  KEEP_FRAME()

NOINLINE void left(int page, int depth) { DESCEND(1); }
NOINLINE void right(int page, int depth) { DESCEND(2); }

int main(void) {
  memory = mmap(0, (long)PAGES * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise(memory, (long)PAGES * PAGE, MADV_NOHUGEPAGE);
  for (int page = 0; page < PAGES; page++) {
    left(page, 0);
    WORK(20000);
  }
  return 0;
}
