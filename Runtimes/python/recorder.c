// The walker in the recorder, which feeds it the memory of a thread that is not running.
#include <stddef.h>

#include "layouts.h"
#include "walker.h"

struct fed_walk {
  struct walk walk;
  const struct shark_python_feed *feed;
  struct description description;
};

WALKER bool fetch(struct walk *walk, void *buffer, uint64_t address, uint32_t size) {
  const struct shark_python_feed *feed = ((struct fed_walk *)walk)->feed;
  return feed->fetch(feed->context, buffer, address, size);
}

WALKER bool meet_code(struct walk *walk) {
  struct fed_walk *fed = (struct fed_walk *)walk;
  if (fed->feed->is_described(fed->feed->context, walk->identity)) return true;
  uint32_t size = describe_code(walk, &fed->description);
  if (size) fed->feed->take_code(fed->feed->context, &fed->description, size);
  return size != 0;
}

bool shark_python_find_layout(struct shark_python_layout *layout, uint32_t minor, const uint64_t *runtime) {
  return find_layout(layout, minor, runtime);
}

bool shark_python_walk(const struct shark_python_feed *feed, const struct shark_python_interpreter *interpreter,
                       uint32_t tid, uint64_t salt, uint64_t *state) {
  struct fed_walk fed;
  struct walk *walk = &fed.walk;
  // A layout from a damaged file may point past what is copied of an object.
  __builtin_memset(walk, 0, offsetof(struct walk, links));
  fed.feed = feed;
  walk->layout = interpreter->layout;
  walk->salt = salt;
  walk->tid = tid;
  enum step step = begin_search(walk, interpreter->runtime, *state) ? DONE : GO_ON;
  for (int count = 0; step == GO_ON && count < SHARK_PYTHON_MOST_THREADS; count++) step = search_step(walk);
  *state = 0;
  if (step != DONE) return false;
  do step = chain_step(walk);
  while (step == GO_ON);
  if (step != DONE) return false;
  *state = walk->state;
  feed->take_links(feed->context, walk->links, walk->chain.link_count);
  return true;
}
