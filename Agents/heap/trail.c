#include "trail.h"

static const uintptr_t zero;
static const struct witness always_true = {&zero, 0};
static const struct witness never_true = {&zero, 1};

static bool holds(const struct footprint *frame) {
  return *frame->link.place == frame->link.value && *frame->base.place == frame->base.value;
}

bool follow_trail(struct trail *trail, struct trail_cursor *cursor, struct position *position) {
  int ahead = cursor->ahead_count;
  while (ahead && trail->frames[ahead - 1].position.stack < position->stack) ahead--;
  cursor->ahead_count = ahead;
  if (!ahead || !is_same_position(&trail->frames[ahead - 1].position, position)) return false;
  if (cursor->fresh_count + ahead > SHARK_HEAP_DEEPEST) return false;
  // From the leaf, so that no word is read which the walk itself would not read.
  int changed = ahead - 1;
  while (changed >= 0 && holds(&trail->frames[changed])) changed--;
  if (changed < 0) return true;
  while (--ahead > changed) trail->fresh[cursor->fresh_count++] = trail->frames[ahead];
  *position = trail->frames[changed].position;
  cursor->ahead_count = changed;
  return false;
}

struct footprint *add_footprint(struct trail *trail, struct trail_cursor *cursor, uintptr_t return_address, struct position position) {
  struct footprint *frame = &trail->fresh[cursor->fresh_count++];
  *frame = (struct footprint){.link = never_true, .base = always_true, .return_address = return_address, .position = position};
  return frame;
}

static struct witness witness_at(uintptr_t place) {
  return place ? (struct witness){(const uintptr_t *)place, *(const uintptr_t *)place} : always_true;
}

void vouch_for(struct footprint *frame, struct sources sources) {
  frame->link = witness_at(sources.link);
  frame->base = witness_at(sources.base);
}

int finish_trail(struct trail *trail, int fresh_count, int kept) {
  // A stack that was cut short may be shorter the next time.
  if (fresh_count == SHARK_HEAP_DEEPEST) trail->fresh[fresh_count - 1].link = never_true;
  int unchanged = kept;
  int depth = kept;
  while (fresh_count) {
    const struct footprint *frame = &trail->fresh[--fresh_count];
    if (unchanged == depth && depth < trail->depth && trail->frames[depth].return_address == frame->return_address) unchanged++;
    trail->frames[depth++] = *frame;
  }
  trail->depth = depth;
  return unchanged;
}
