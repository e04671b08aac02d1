#include "python.h"

#define READS_IN_PLACE
#include "../../Runtimes/python/layouts.h"
#include "../../Runtimes/python/walker.h"
#include "recorder.h"
#include "ring.h"
#include "state.h"
#include "system.h"

#define WEAK __attribute__((weak))

extern const uint64_t _PyRuntime[] WEAK;
extern const unsigned long Py_Version WEAK;
// Before 3.11 there is no Py_Version. These came with 3.10 and 3.9.
extern void PyIter_Send(void) WEAK;
extern void PyCMethod_New(void) WEAK;
extern void *PyGILState_GetThisThreadState(void) WEAK;
// It lost its underscore in 3.13.
extern int Py_IsFinalizing(void) WEAK;
extern int _Py_IsFinalizing(void) WEAK;

struct python_room {
  struct walk walk;
  struct description description;
  // The chain that the recorder has, from the root. It holds for one process and one epoch of the ring.
  uint64_t identity;
  uint64_t epoch;
  uint32_t known_count;
  struct shark_python_link known[SHARK_PYTHON_MOST_LINKS];
};

enum { DESCRIBED_SLOTS = 1 << 16, MINOR_SHIFT = 16, MINOR_MASK = 0xFF };

static struct shark_python_layout layout;
// Null where there is no interpreter to read.
static int (*is_finalizing)(void);
// The identities that the recorder has. A newcomer takes the slot.
static uint64_t described[DESCRIBED_SLOTS];

void prepare_python(void) {
  if (!(options & SHARK_HEAP_WITH_RUNTIME_FRAMES) || !_PyRuntime || !PyGILState_GetThisThreadState) return;
  uint32_t minor = &Py_Version ? Py_Version >> MINOR_SHIFT & MINOR_MASK : PyIter_Send ? 10 : PyCMethod_New ? 9 : 0;
  if (find_layout(&layout, minor, _PyRuntime)) is_finalizing = Py_IsFinalizing ? Py_IsFinalizing : _Py_IsFinalizing;
}

WALKER bool fetch(UNUSED struct walk *walk, void *buffer, uint64_t address, uint32_t size) {
  if (address < LOWEST_ADDRESS) return false;
  __builtin_memcpy(buffer, (const void *)address, size);
  return true;
}

NOINLINE static bool send_code(struct python_room *room) {
  uint32_t size = describe_code(&room->walk, &room->description);
  if (!size) return false;
  send_text((const char *)&room->description, size);
  end_note(SHARK_HEAP_PYTHON_CODE);
  // Only now, since another thread may use it at once.
  STORE(described[room->walk.identity % DESCRIBED_SLOTS], room->walk.identity);
  return true;
}

WALKER bool meet_code(struct walk *walk) {
  return LOAD(described[walk->identity % DESCRIBED_SLOTS]) == walk->identity || send_code((struct python_room *)walk);
}

// Returns the number of links. A broken chain has none, which the recorder can tell from the native frames.
static uint32_t walk_own_frames(struct walk *walk, void *state) {
  reset_walk(walk);
  if (!state || !start_at(walk, (uintptr_t)state)) return 0;
  enum step step;
  do step = chain_step(walk);
  while (step == GO_ON);
  return step == DONE ? walk->chain.link_count : 0;
}

static bool is_same_link(const struct shark_python_link *one, const struct shark_python_link *other) {
  return one->value == other->value && one->offset == other->offset;
}

static void send_changes(struct python_room *room, uint32_t count, bool is_known) {
  const struct shark_python_link *root = room->walk.links + count - 1;
  uint32_t kept = 0;
  while (is_known && kept < count && kept < room->known_count && is_same_link(root - kept, &room->known[kept])) kept++;
  if (is_known && kept == count && kept == room->known_count) return;
  uint64_t index;
  if (!claim(kept < count ? count - kept : 1, &index)) return;
  if (kept == count) fill(index, SHARK_HEAP_PYTHON_LINK, kept, 0, 0, SHARK_HEAP_NO_LINK);
  for (; kept < count; kept++) {
    struct shark_python_link link = *(root - kept);
    fill(index++, SHARK_HEAP_PYTHON_LINK, kept, link.value, (uint32_t)link.offset, link.kind);
    room->known[kept] = link;
  }
  room->known_count = count;
}

void send_python_frames(void) {
  if (!is_finalizing || !process->ring) return;
  // As the interpreter ends, it frees the states of threads that may still run.
  void *state = is_finalizing() ? NULL : PyGILState_GetThisThreadState();
  if (!self.python && state) self.python = map_memory(sizeof *self.python);
  struct python_room *room = self.python;
  if (!room) return;
  uint64_t epoch = LOAD(process->ring->epoch);
  bool is_known = room->identity == process->identity && room->epoch == epoch;
  if (!is_known) {
    room->identity = process->identity;
    room->epoch = epoch;
    room->walk.layout = layout;
    room->walk.salt = mixed(process->identity, (uint64_t)process->pid);
  }
  send_changes(room, walk_own_frames(&room->walk, state), is_known);
}

void drop_python_room(void) {
  if (self.python) unmap_memory(self.python, sizeof *self.python);
  self.python = NULL;
}
