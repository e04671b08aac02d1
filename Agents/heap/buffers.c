#define _GNU_SOURCE
#include "buffers.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "events.h"
#include "threads.h"

// Each runtime frees all its buffers on request, for the sake of leak checkers. musl has no such function.
extern void __libc_freeres(void) __attribute__((weak));
extern void release_cxx_buffers(void) __asm__("_ZN9__gnu_cxx9__freeresEv") __attribute__((weak));
extern int __cxa_atexit(void (*)(void *), void *, void *);

enum {
  // The links of /proc/self/task: two, and one for each thread.
  LINKS_WITH_ONE_THREAD = 3,
  // glibc's _IO_USER_BUF, which is set where the program gave the stream its buffer.
  HAS_BUFFER_OF_PROGRAM = 1,
};

// glibc also unloads its modules and takes its locks. Another thread may be using those, or have held them at a fork.
static bool may_dismantle_libc(void) {
  struct stat tasks;
  return !process->ring->greeting.is_fork && stat("/proc/self/task", &tasks) == 0 &&
         tasks.st_nlink == LINKS_WITH_ONE_THREAD;
}

static void list_buffer_of(const FILE *stream) {
  if (stream && stream->_IO_buf_base && !(stream->_flags & HAS_BUFFER_OF_PROGRAM)) {
    note_runtime_buffer(stream->_IO_buf_base);
  }
}

static void list_buffers(UNUSED void *argument) {
  // A child of vfork shares its parent's memory.
  if (getpid() != process->pid || !enter()) return;
  int saved = errno;
  self.is_listing_buffers = true;
  if (release_cxx_buffers) release_cxx_buffers();
  if (process->ring && may_dismantle_libc()) {
    __libc_freeres();
  } else {
    list_buffer_of(stdin);
    list_buffer_of(stdout);
    list_buffer_of(stderr);
  }
  self.is_listing_buffers = false;
  errno = saved;
  leave();
}

// Handlers run last to first, and the loader's, which runs all destructors, is added after this one.
void list_buffers_at_exit(void) {
  if (__libc_freeres) __cxa_atexit(list_buffers, NULL, NULL);
}
