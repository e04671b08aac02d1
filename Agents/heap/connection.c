// Finds the recorder, and hands it this process's ring.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#include "agent.h"

static struct process before_start;
struct process *process = &before_start;
uint64_t sample_bytes;

// These outlive a fork, and whatever the program does to its environment.
static struct sockaddr_un recorder;
static socklen_t recorder_size;
static uint64_t token;
static bool was_connected;

uint64_t now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

void *map_memory(size_t size) {
  long address = syscall(SYS_mmap, 0L, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1L, 0L);
  return address == -1 ? NULL : (void *)address;
}

void pause_briefly(void) { syscall(SYS_nanosleep, &(struct timespec){0, 100000}, NULL); }

static bool read_settings(void) {
  const char *text = getenv(SHARK_HEAP_VARIABLE), *colon = text ? strchr(text, ':') : NULL;
  if (!colon || (size_t)(colon - text) >= sizeof recorder.sun_path) return false;
  recorder.sun_family = AF_UNIX;
  memcpy(recorder.sun_path + 1, text, (size_t)(colon - text));
  recorder_size = (socklen_t)(sizeof(sa_family_t) + 1 + (size_t)(colon - text));
  char *rest;
  token = strtoull(colon + 1, &rest, 10);
  sample_bytes = *rest ? strtoull(rest + 1, NULL, 10) : 0;
  return true;
}

// Returns a socket, -1 where the recorder has gone, or -2 where there is no way to tell.
static long call_recorder(void) {
  long socket = syscall(SYS_socket, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  if (socket < 0) return -2;
  if (syscall(SYS_connect, socket, &recorder, recorder_size) == 0) return socket;
  syscall(SYS_close, socket);
  return -1;
}

bool is_recorder_alive(void) {
  long socket = call_recorder();
  if (socket >= 0) syscall(SYS_close, socket);
  return socket >= 0;
}

static bool greet(long socket, int file) {
  struct shark_heap_greeting greeting = {token, now(), getpid(), getppid(), was_connected, 0};
  _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof file)] = {0};
  struct msghdr message = {.msg_iov = &(struct iovec){&greeting, sizeof greeting}, .msg_iovlen = 1,
                           .msg_control = control, .msg_controllen = sizeof control};
  struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
  rights->cmsg_len = CMSG_LEN(sizeof file);
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  memcpy(CMSG_DATA(rights), &file, sizeof file);
  long result;
  do result = syscall(SYS_sendmsg, socket, &message, MSG_NOSIGNAL);
  while (result < 0 && errno == EINTR);
  return result > 0;
}

static struct shark_heap_ring *create_ring(void) {
  size_t size = sizeof(struct shark_heap_ring) + SHARK_HEAP_SLOTS * sizeof(struct shark_heap_slot);
  // Past the limit on a file's size, the kernel would send SIGXFSZ.
  struct rlimit limit;
  if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < size) return NULL;
  long socket = call_recorder(), ring = -1;
  if (socket < 0) return NULL;
  long file = syscall(SYS_memfd_create, "shark-heap", MFD_CLOEXEC | MFD_ALLOW_SEALING);
  if (file >= 0 && syscall(SYS_ftruncate, file, size) == 0 && syscall(SYS_fcntl, file, F_ADD_SEALS, F_SEAL_SHRINK) == 0)
    ring = syscall(SYS_mmap, 0L, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0L);
  if (ring != -1 && (madvise((void *)ring, size, MADV_DONTFORK) != 0 || !greet(socket, (int)file))) {
    syscall(SYS_munmap, ring, size);
    ring = -1;
  }
  if (file >= 0) syscall(SYS_close, file);
  syscall(SYS_close, socket);
  return ring == -1 ? NULL : (struct shark_heap_ring *)ring;
}

// The first call comes before there are threads.
static bool start(void) {
  struct process *page = read_settings() ? map_memory(sizeof *page) : NULL;
  if (!page || madvise(page, sizeof *page, MADV_WIPEONFORK) != 0) return false;
  process = page;
  return true;
}

bool is_connected(void) {
  // The loader can allocate before the C library has an environment.
  if (process == &before_start && (!environ || process->connection == GIVEN_UP)) return false;
  if (process == &before_start && !start()) process->connection = GIVEN_UP;
  enum connection state = UNTRIED;
  if (__atomic_compare_exchange_n(&process->connection, &state, CONNECTING, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) {
    process->identity = now();
    process->ring = create_ring();
    if (process->ring) {
      self.tid = (uint32_t)gettid();
      check_unwinding_after_fork();
      send_file("/proc/self/status", SHARK_HEAP_STATUS);
      send_file("/proc/self/cmdline", SHARK_HEAP_CMDLINE);
      send_maps();
      was_connected = true;
    }
    STORE(process->connection, process->ring ? CONNECTED : GIVEN_UP);
  }
  while (LOAD(process->connection) == CONNECTING) pause_briefly();
  return process->connection == CONNECTED;
}
