#include "region_table.h"

#include <string.h>

#include "system.h"

enum { MOST_REGIONS = 1 << 16, RECENT_COPIES = 1 << 10, POOL_BYTES = 1 << 16 };

#define FNV_PRIME 0x100000001B3

// In order of address. An entry moves by being copied first, so the list is in order at every moment, at worst with one
// entry twice. Readers rely on that, and so does a child that is forked in the middle of a change.
static struct region *regions[MOST_REGIONS];
static int region_count;
static bool was_code_replaced;

uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t length) {
  for (size_t index = 0; index < length; index++) seed = (seed ^ ((const uint8_t *)bytes)[index]) * FNV_PRIME;
  return seed;
}

static int first_ending_after(uintptr_t address, int count) {
  int low = 0;
  int high = count;
  while (low < high) {
    int middle = (low + high) / 2;
    if (LOAD(regions[middle])->end > address) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

struct region *region_at(uintptr_t address) {
  int count = LOAD(region_count);
  int index = first_ending_after(address, count);
  if (index == count) return NULL;
  struct region *region = LOAD(regions[index]);
  return region->start <= address && address < region->end && !LOAD(region->is_gone) ? region : NULL;
}

// Nothing is ever freed, since readers take no lock.
static void *take_from_pool(size_t size) {
  static char *pool;
  static size_t used;
  size = (size + _Alignof(struct region) - 1) & -_Alignof(struct region);
  if (!pool || used + size > POOL_BYTES) {
    char *fresh = map_memory(POOL_BYTES);
    if (!fresh) return NULL;
    STORE(pool, fresh);
    STORE(used, 0);
  }
  return pool + ADD(used, size);
}

// A program that loads the same libraries over and over gets the same copies.
static struct region *copy_of(const struct region *region, const char *line) {
  static struct region *recent[RECENT_COPIES];
  struct region **place = &recent[region->identity % RECENT_COPIES];
  if (*place && (*place)->identity == region->identity) return *place;
  struct region *copy = take_from_pool(sizeof *copy + region->length);
  if (!copy) return NULL;
  *copy = *region;
  memcpy(copy->line, line, region->length);
  STORE(*place, copy);
  return copy;
}

static void remove_at(int index) {
  for (; index + 1 < region_count; index++) STORE(regions[index], regions[index + 1]);
  STORE(region_count, region_count - 1);
}

static void insert_at(int index, struct region *region) {
  int last = region_count;
  STORE(regions[last], index == last ? region : regions[last - 1]);
  STORE(region_count, last + 1);
  for (int place = last - 1; place > index; place--) STORE(regions[place], regions[place - 1]);
  STORE(regions[index], region);
}

void list_region(const struct region *region, const char *line) {
  int index = first_ending_after(region->start, region_count);
  while (index < region_count && regions[index]->start < region->end) {
    const struct region *old = regions[index];
    // A JIT compiler's memory grows all the time, and has no unwind rules that could go stale.
    if (old->identity != region->identity && (old->inode || region->inode)) STORE(was_code_replaced, true);
    remove_at(index);
  }
  struct region *copy = region_count < MOST_REGIONS ? copy_of(region, line) : NULL;
  if (!copy) return;
  STORE(copy->is_gone, false);
  insert_at(index, copy);
}

void visit_regions(void (*visit)(const struct region *region)) {
  for (int index = 0; index < region_count; index++) {
    if (!regions[index]->is_gone) visit(regions[index]);
  }
}

bool take_code_replacement(void) { return LOAD(was_code_replaced) && EXCHANGE(was_code_replaced, false); }
