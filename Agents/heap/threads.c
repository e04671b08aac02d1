#define _GNU_SOURCE
#include "threads.h"

#include <errno.h>
#include <pthread.h>
#include <sys/prctl.h>

#include "connection.h"
#include "family.h"
#include "objects.h"
#include "python.h"
#include "ring.h"
#include "stacks.h"
#include "swift.h"
#include "system.h"

// Its destructor runs as a thread ends.
static pthread_key_t ending;
static bool has_key;

void send_thread_name(void) {
  char name[TASK_NAME_BYTES] = {0};
  prctl(PR_GET_NAME, name);
  send_string(name, SHARK_HEAP_THREAD_NAME);
}

void drop_stacks(void) {
  if (self.stacks) unmap_memory(self.stacks, sizeof *self.stacks);
  self.stacks = NULL;
  self.known_depth = 0;
  drop_python_room();
  drop_swift_room();
}

bool enter_at_end(void) {
  if (self.is_busy && LOAD(process->connection) == CONNECTED) count_obstacle(SHARK_HEAP_JUMPED_OUT);
  return enter();
}

static void end_thread(UNUSED void *value) {
  if (enter_at_end()) {
    send_thread_name();
    end_note(SHARK_HEAP_THREAD_END);
    leave();
  }
  self.has_ended = true;
  drop_stacks();
}

static void begin_thread(void) {
  self.tid = own_thread_id();
  self.identity = process->identity;
  self.random = now() * self.tid;
  self.allocations = 0;
  self.known_depth = 0;
  if (!has_key) {
    has_key = pthread_key_create(&ending, end_thread) == 0;
    refresh_objects();
  }
  if (has_key) pthread_setspecific(ending, &self);
  send_thread_name();
}

NOINLINE static bool join_process(void) {
  int saved = errno;
  bool is_traced = is_connected();
  if (is_traced) begin_thread();
  errno = saved;
  return is_traced;
}

bool enter(void) {
  enum connection connection = LOAD(process->connection);
  if (self.is_busy || connection == GIVEN_UP) return false;
  self.is_busy = true;
  if (connection == CONNECTED && self.identity == process->identity) return true;
  if (join_process()) return true;
  leave();
  return false;
}
