// What the walkers share. A walker does no I/O and trusts no pointer: all that it sees comes through a function that its
// user defines. It has no loops either, since the kernel runs those for a BPF program. Its user calls a step until that
// is done.
#ifndef SHARK_STEPS_H
#define SHARK_STEPS_H

#include <stdbool.h>
#include <stdint.h>

#define WALKER static inline __attribute__((always_inline))

// A BPF program defines it for the kernel that loads it.
#ifdef __aarch64__
#define IS_ARM64 true
#elif !defined(IS_ARM64)
#define IS_ARM64 false
#endif

enum step { GO_ON, DONE, BROKEN };

// The compiler would drop a mask that it knows to be needless, but the kernel's verifier has to see it.
WALKER uint64_t masked(uint64_t value, uint64_t mask) {
  __asm__ volatile("" : "+r"(value));
  return value & mask;
}

#endif
