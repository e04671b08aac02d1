// The program's start and exit, and its own messages to the recorder.
#include <errno.h>

#include "buffers.h"
#include "connection.h"
#include "mappings.h"
#include "python.h"
#include "python_objects.h"
#include "ring.h"
#include "swift.h"
#include "threads.h"
#include "unwinder.h"

__attribute__((constructor)) static void begin(void) {
  if (!enter()) return;
  int saved = errno;
  watch_forks();
  prepare_unwinding();
  prepare_python();
  prepare_swift();
  trace_python_objects();
  trace_mappings();
  list_buffers_at_exit();
  errno = saved;
  leave();
}

// Tracing goes on after this, since later destructors still free.
__attribute__((destructor)) static void end(void) {
  if (!enter_at_end()) return;
  int saved = errno;
  send_thread_name();
  send_file("/proc/self/status", SHARK_HEAP_STATUS);
  end_note(SHARK_HEAP_EXIT);
  errno = saved;
  leave();
}

// shark.h calls this, since the recorder has no perf events by which to hear it.
EXPORTED void shark_agent_message_(const char *message) {
  if (!enter()) return;
  send_string(message, SHARK_HEAP_MESSAGE);
  leave();
}
