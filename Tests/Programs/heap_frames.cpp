// Allocates with new, through an exception, a realigned frame, a frame of dynamic size and a signal's handler.
#include <alloca.h>

#include <csignal>
#include <cstdlib>
#include <new>

#include "spin.h"

static void *volatile kept;
struct alignas(64) Wide { char bytes[128]; };

NOINLINE void with_new() { kept = new char[1000], kept = new Wide, delete static_cast<Wide *>(kept); }
NOINLINE void innermost() { kept = malloc(10); }

NOINLINE void realigned(int size) {
  alignas(64) volatile char fixed[64];
  kept = alloca(size), fixed[0] = 1;
  innermost();
  fixed[1] = fixed[0];
}

NOINLINE void dynamic(int size) { kept = alloca(size), realigned(size), kept = nullptr; }
static void handler(int) { innermost(), kept = nullptr; }

int main(int count, char **) {
  with_new();
  for (int size = 1; size <= 100; size++) dynamic(size * 8);
  signal(SIGUSR1, handler);
  raise(SIGUSR1);
  try {
    kept = new char[size_t(count) << 60];
  } catch (const std::bad_alloc &) {
    return 0;
  }
  return 1;
}
