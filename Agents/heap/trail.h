// A thread's latest stack, with the words from which each caller was found. A step depends only on its position, its rule and
// those words. So where a walk comes to a position of the trail, it need only check the words from there on, and finds no
// rules.
#ifndef SHARK_HEAP_TRAIL_H
#define SHARK_HEAP_TRAIL_H

#include "machine.h"

struct witness {
  const uintptr_t *place;
  uintptr_t value;
};

// One frame, and the step to its caller.
struct footprint {
  struct witness link;
  struct witness base;
  uintptr_t return_address;
  struct position position;
};

struct trail {
  // From the root.
  int depth;
  struct footprint frames[SHARK_HEAP_DEEPEST];
  // The walk that is under way, from the leaf.
  struct footprint fresh[SHARK_HEAP_DEEPEST];
};

// How far that walk has come.
struct trail_cursor {
  int fresh_count;
  // How many of the trail's outermost frames it may still come to.
  int ahead_count;
};

// Where the trail has `position`, moves that on for as long as the stack is unchanged. Returns whether it is so up to the root.
bool follow_trail(struct trail *trail, struct trail_cursor *cursor, struct position *position);
// Adds a frame whose step no later walk can skip, unless `vouch_for` is called on it.
struct footprint *add_footprint(struct trail *trail, struct trail_cursor *cursor, uintptr_t return_address, struct position position);
void vouch_for(struct footprint *frame, struct sources sources);
// The fresh frames take the place of all but the outermost `kept`. Returns how many outermost return addresses are unchanged.
int finish_trail(struct trail *trail, int fresh_count, int kept);

#endif
