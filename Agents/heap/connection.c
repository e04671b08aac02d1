#define _GNU_SOURCE
#include "connection.h"

#include <sys/prctl.h>
#include <unistd.h>

#include "family.h"
#include "recorder.h"
#include "regions.h"
#include "ring.h"
#include "state.h"
#include "system.h"
#include "unwinder.h"

// What glibc's pthread_atfork calls. It is weak, or a musl program could not start with the agent.
extern int __register_atfork(void (*)(void), void (*)(void), void (*)(void), void *) __attribute__((weak));

// A child inherits both.
static bool is_fork;
static bool has_own_pids;

// A child's first call into the agent may come from a vfork child of its own, so `fork` notes the IDs at once.
static void note_ids(void) {
  if (process->pid) return;
  process->pid = getpid();
  process->parent = getppid();
  // A parent in another PID namespace has no ID here: getppid(2).
  if (is_fork && process->parent == 0) has_own_pids = true;
}

static void before_fork(void) {
  note_ids();
  pause_unwinding_for_fork();
}

uint32_t own_thread_id(void) { return (uint32_t)(getpid() == process->pid ? gettid() : process->pid); }

static void introduce_process(void) {
  note_ids();
  process->identity = now();
  struct shark_heap_greeting greeting = {
      .time = process->identity,
      .pid = process->pid,
      .parent = process->parent,
      .is_fork = is_fork,
      .has_own_pids = has_own_pids,
  };
  prctl(PR_GET_NAME, greeting.name);
  is_fork = true;
  process->ring = open_ring(greeting);
  if (!process->ring) {
    STORE(process->connection, GIVEN_UP);
    return;
  }
  self.tid = own_thread_id();
  check_unwinding_in_child();
  send_file("/proc/self/status", SHARK_HEAP_STATUS);
  send_file("/proc/self/cmdline", SHARK_HEAP_CMDLINE);
  announce_first_code();
  // The ring may have been given up meanwhile.
  enum connection expected = CONNECTING;
  REPLACE(process->connection, expected, CONNECTED);
}

// The first call comes before there are threads.
static bool start(void) {
  // The loader can allocate before the C library has an environment.
  if (!environ || process->connection == GIVEN_UP) return false;
  if (!read_settings() || !start_process()) {
    process->connection = GIVEN_UP;
    return false;
  }
  return true;
}

bool is_connected(void) {
  if (!has_process_started() && !start()) return false;
  enum connection expected = UNTRIED;
  if (REPLACE(process->connection, expected, CONNECTING)) introduce_process();
  while (LOAD(process->connection) == CONNECTING) pause_briefly();
  return process->connection == CONNECTED;
}

void watch_forks(void) {
  if (__register_atfork) __register_atfork(before_fork, resume_unwinding_after_fork, note_ids, NULL);
}
