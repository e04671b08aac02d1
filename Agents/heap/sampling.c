#include "sampling.h"

#include "recorder.h"
#include "state.h"

// 2^64 over the golden ratio.
#define GOLDEN_GAMMA 0x9E3779B97F4A7C15

// A bucket is a cache line.
enum { BUCKET_BITS = 16, WIDTH = 8 };
static void *sampled[1 << BUCKET_BITS][WIDTH];
static bool has_overflowed;

// SplitMix64.
static uint64_t next_random(void) {
  self.random += GOLDEN_GAMMA;
  uint64_t value = self.random;
  value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9;
  value = (value ^ value >> 27) * 0x94D049BB133111EB;
  return value ^ value >> 31;
}

bool is_chosen(size_t size) {
  uint64_t below_sample_bytes = (uint64_t)((__uint128_t)next_random() * sample_bytes >> 64);
  return below_sample_bytes < (size ? size : 1);
}

// Replaces `old` with `new` in the block's bucket, if it is there.
static bool replace_in_bucket(void *block, void *old, void *new) {
  void **bucket = sampled[((uintptr_t)block * GOLDEN_GAMMA) >> (64 - BUCKET_BITS)];
  for (int place = 0; place < WIDTH; place++) {
    void *expected = old;
    if (LOAD(bucket[place]) == old && REPLACE(bucket[place], expected, new)) return true;
  }
  return false;
}

void remember_sampled(void *block) {
  if (!replace_in_bucket(block, NULL, block)) STORE(has_overflowed, true);
}

bool forget_sampled(void *block) { return replace_in_bucket(block, block, NULL) || LOAD(has_overflowed); }
