// The heap agent is loaded into programs that know nothing of it. So it allocates nothing, keeps no descriptor open,
// leaves errno alone, and makes its system calls directly, since the C library's wrappers are cancellation points.
#ifndef SHARK_HEAP_AGENT_H
#define SHARK_HEAP_AGENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "protocol/protocol.h"

#define EXPORTED __attribute__((visibility("default")))
#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)

enum connection { UNTRIED, CONNECTING, CONNECTED, GIVEN_UP };

// A fork wipes it, so a child starts afresh however it was made.
struct process {
  struct shark_heap_ring *ring;
  enum connection connection;
  // Tells a thread that it is now in a child.
  uint64_t identity;
  int maps_lock, is_forking;
  bool cannot_unwind;
};

// A thread's latest stack and the one before, from the leaf.
struct stacks {
  uintptr_t frames[2][SHARK_HEAP_DEEPEST];
  // libunwind runs on this, since it takes kilobytes that the program's stack may not have.
  _Alignas(16) char spare[1 << 16];
};

// What the frame pointer of one of the allocator's functions points to.
struct frame {
  uintptr_t base, return_address;
};

enum rule_kind {
  UNKNOWN,
  // The caller's stack pointer is `words` above this one, and rbp is kept `saved` words below that, or else unchanged.
  FROM_STACK,
  // rbp is a frame pointer.
  FROM_BASE,
  // rbp is one too, and the caller's stack pointer is kept `words` below it.
  REALIGNED,
  // Code with no rules, where the frame pointer is tried.
  UNDESCRIBED,
  // Such as a signal's frame.
  INTRICATE,
  OUTERMOST,
};

struct rule {
  uint32_t kind : 3, words : 21, saved : 8;
};

enum { READABLE_PAGES = 64 };

struct thread {
  // Allocations that are made meanwhile are the agent's or the allocator's own.
  bool is_busy;
  bool is_unwinding, has_ended;
  uint32_t tid;
  uint64_t identity, epoch, allocations, random;
  void *latest_block;
  struct stacks *stacks;
  // The stack that the recorder knows, from the leaf.
  uintptr_t *known;
  int known_depth, turn;
  // Pages that it has been able to read, so that a stack which ends in garbage cannot crash it.
  uintptr_t readable[READABLE_PAGES];
};

extern struct process *process;
extern __thread struct thread self __attribute__((tls_model("initial-exec")));

// connection.c
extern uint64_t sample_bytes;
uint64_t now(void);
void *map_memory(size_t size);
void pause_briefly(void);
// Whether this process has a recorder. The first call finds out.
bool is_connected(void);
bool is_recorder_alive(void);

// ring.c
bool claim(unsigned count, uint64_t *first);
void fill(uint64_t index, unsigned kind, uint32_t detail, uint64_t first, uint64_t second, uint64_t third);
void send_event(unsigned kind, uint32_t detail, const void *address);
void send_text(const char *text, size_t length);
// Calls `use` with each line or piece of a file, up to its end or a newline.
void read_lines(const char *path, void (*use)(const char *line, size_t length));
void send_file(const char *path, unsigned note);

// code.c
void send_maps(void);
// Makes sure that the recorder knows what is mapped at the address.
void announce_code(uintptr_t address);
bool is_in_loader(uintptr_t address);
// Whether the loader is adding to its list of objects, or taking from it.
bool is_loader_at_work(void);
// Brings the list of loaded objects up to date, and says whether it changed.
bool refresh_objects(void);
// Set when code has been loaded where other code once was.
extern bool was_code_replaced;

// unwinder.c
void prepare_unwinding(void);
void check_unwinding_after_fork(void);
void flush_unwinder(void);
struct rule ask_for_rule(uintptr_t return_address);
// Leaves all to libunwind. Fills `frames` from `caller` on, and returns their number.
int walk_slowly(uintptr_t *frames, uintptr_t caller);

// stacks.c
// Fills `frames` with return addresses from the leaf, and returns their number.
int unwind(uintptr_t *frames, const struct frame *own);
// Call it whenever the allocator is called, to learn of the code that the loader loads and unloads.
void follow_loader(const struct frame *own);
bool try_page(uintptr_t page);
static inline bool is_readable(uintptr_t address) {
  return (address >> 12 && self.readable[(address >> 12) % READABLE_PAGES] == address >> 12) || try_page(address >> 12);
}

// events.c
// Whether this call is to be traced. If so, `leave` must follow.
bool enter(void);
static inline void leave(void) { self.is_busy = false; }
void note_allocation(void *block, size_t size, const struct frame *own);
// Returns whether the recorder was told.
bool note_release(unsigned kind, void *block, const struct frame *own);
void note_resized(void *block, bool has_failed);

#endif
