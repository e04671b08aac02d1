// For each code rule, a function that has the problem and one that has followed the advice, with the same result.
// Usage: slow_code FUNCTION [ROUNDS]. With no rounds, it runs for 150 ms. Link it with tiny.c as a shared library.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "spin.h"

#define COUNT 2048
#define VECTORISED __attribute__((optimize("O3")))

int tiny(int value);
unsigned numbers[COUNT];
float left[COUNT], right[COUNT], sums[COUNT];
volatile unsigned divisor = 1024;
long counter;

NOINLINE unsigned long divides(void) {
  unsigned long hash = 1, size = divisor;
  for (int i = 0; i < COUNT; i++) hash = (hash * 31 + numbers[i]) % size;
  return hash;
}

NOINLINE unsigned long masks(void) {
  unsigned long hash = 1, mask = divisor - 1;
  for (int i = 0; i < COUNT; i++) hash = (hash * 31 + numbers[i]) & mask;
  return hash;
}

NOINLINE unsigned long divides_floats(void) {
  double value = 1, scale = divisor;
  for (int i = 0; i < COUNT; i++) value = value / scale + left[i];
  return (unsigned long)value;
}

NOINLINE unsigned long multiplies_floats(void) {
  double value = 1, inverse = 1.0 / divisor;
  for (int i = 0; i < COUNT; i++) value = value * inverse + left[i];
  return (unsigned long)value;
}

NOINLINE __attribute__((optimize("no-tree-vectorize"))) unsigned long adds_scalars(void) {
  for (int i = 0; i < COUNT; i++) sums[i] = left[i] * 3 + right[i];
  return (unsigned long)sums[7];
}

NOINLINE VECTORISED unsigned long adds_vectors(void) {
  for (int i = 0; i < COUNT; i++) sums[i] = left[i] * 3 + right[i];
  return (unsigned long)sums[7];
}

NOINLINE unsigned long counts_atomically(void) {
  for (int i = 0; i < COUNT; i++) __atomic_fetch_add(&counter, numbers[i], __ATOMIC_SEQ_CST);
  return (unsigned long)counter;
}

NOINLINE VECTORISED unsigned long counts_locally(void) {
  long own = 0;
  for (int i = 0; i < COUNT; i++) own += numbers[i];
  return (unsigned long)__atomic_add_fetch(&counter, own, __ATOMIC_SEQ_CST);
}

NOINLINE unsigned long calls_library(void) {
  int value = 0;
  for (int i = 0; i < COUNT; i++) value = tiny(value ^ i);
  return (unsigned long)value;
}

NOINLINE unsigned long calls_inline(void) {
  int value = 0;
  for (int i = 0; i < COUNT; i++) value = (value ^ i) + 3;
  return (unsigned long)value;
}

NOINLINE unsigned long calls_pow(void) {
  double sum = 0;
  for (int i = 0; i < COUNT; i++) sum = sum * 0.5 + pow(left[i], 3);
  return (unsigned long)sum;
}

NOINLINE unsigned long multiplies(void) {
  double sum = 0;
  for (int i = 0; i < COUNT; i++) sum = sum * 0.5 + (double)left[i] * left[i] * left[i];
  return (unsigned long)sum;
}

NOINLINE __attribute__((optimize("O0", "no-omit-frame-pointer"))) unsigned long unoptimised(void) {
  unsigned long hash = 1, mask = divisor - 1;
  for (int i = 0; i < COUNT; i++) hash = (hash * 31 + numbers[i]) & mask;
  return hash;
}

NOINLINE unsigned long allocates(void) {
  for (int i = 0; i < COUNT; i++) {
    char *volatile block = malloc(2000 + numbers[i] % 64);
    free(block);
  }
  return 0;
}

NOINLINE unsigned long copies(void) {
  static char from[1 << 18], to[1 << 18];
  char *volatile target = to;
  return (unsigned long)*(char *)memcpy(target, from, sizeof from - divisor);
}

int main(int count, char **arguments) {
#define CASE(function) {#function, function}
  const struct {
    const char *name;
    unsigned long (*run)(void);
  } cases[] = {CASE(divides),      CASE(masks),        CASE(divides_floats),    CASE(multiplies_floats),
               CASE(adds_scalars), CASE(adds_vectors), CASE(counts_atomically), CASE(counts_locally),
               CASE(calls_library), CASE(calls_inline), CASE(calls_pow),        CASE(multiplies),
               CASE(unoptimised),  CASE(allocates),    CASE(copies)};
  for (int i = 0; i < COUNT; i++) left[i] = right[i] = (float)(numbers[i] = (unsigned)rand() % 1000 + 1);
  for (size_t i = 0; i < sizeof cases / sizeof *cases && count > 1; i++) {
    if (strcmp(cases[i].name, arguments[1]) != 0) continue;
    unsigned long result = 0;
    double start = thread_milliseconds();
    for (long round = 0; count > 2 ? round < atol(arguments[2]) : thread_milliseconds() < start + 150; round++) {
      for (int again = 0; again < 100; again++) result += cases[i].run();
    }
    printf("%lu %.2f\n", result, thread_milliseconds() - start);
    return 0;
  }
  return 2;
}
