// Hands the recorder a ring, and writes records into it.
#include "agent.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

enum { SIZE = sizeof(struct shark_java_ring) + SHARK_JAVA_WORDS * sizeof(uint64_t) };
// A recorder that reads nothing for this long holds the JVM up no longer.
static const uint64_t patience = 2000000000;

static struct shark_java_ring *shared;
static int file = -1;
// The threads that are using the ring, which is unmapped only once there are none.
static unsigned users;
// One more than the tail at which the recorder was last found to be stuck.
static uint64_t stuck_at;

uint64_t read_clock(clockid_t clock) {
  struct timespec time;
  return clock_gettime(clock, &time) == 0 ? (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec : 0;
}

uint64_t now(void) { return read_clock(CLOCK_MONOTONIC); }

uint32_t own_tid(void) {
  PER_THREAD uint32_t tid;
  return tid ? tid : (tid = (uint32_t)syscall(SYS_gettid));
}

static struct shark_java_ring *borrow(void) {
  __atomic_fetch_add(&users, 1, __ATOMIC_SEQ_CST);
  return __atomic_load_n(&shared, __ATOMIC_SEQ_CST);
}

static void give_back(void) { __atomic_fetch_sub(&users, 1, __ATOMIC_RELEASE); }

static bool greet(void) {
  struct sockaddr_un recorder = {.sun_family = AF_UNIX};
  strcpy(recorder.sun_path + 1, settings.socket);
  _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof file)] = {0};
  struct msghdr message = {&recorder, (socklen_t)(sizeof(sa_family_t) + 1 + strlen(settings.socket)),
                           &(struct iovec){&settings.token, sizeof settings.token}, 1, control, sizeof control, 0};
  struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
  *rights = (struct cmsghdr){.cmsg_len = CMSG_LEN(sizeof file), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
  memcpy(CMSG_DATA(rights), &file, sizeof file);
  int sender = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  setsockopt(sender, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){.tv_sec = 2}, sizeof(struct timeval));
  bool is_sent = sendmsg(sender, &message, MSG_NOSIGNAL) > 0;
  close(sender);
  return is_sent;
}

bool open_ring(void) {
  // Past the limit on a file's size, the kernel would send SIGXFSZ.
  struct rlimit limit;
  if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < SIZE) return false;
  file = (int)syscall(SYS_memfd_create, SHARK_JAVA_RING_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);
  struct shark_java_ring *ring = MAP_FAILED;
  if (ftruncate(file, SIZE) == 0 && fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK) == 0)
    ring = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (ring != MAP_FAILED) {
    ring->pid = (uint64_t)getpid();
    stuck_at = 0;
    STORE(shared, ring);
    if (!settings.socket[0] || greet()) return true;
  }
  close_ring();
  return false;
}

void close_ring(void) {
  struct shark_java_ring *ring = __atomic_exchange_n(&shared, NULL, __ATOMIC_SEQ_CST);
  if (ring) STORE(ring->is_done, 1);
  // A user may be a thread that the JVM has stopped for good, and then the memory stays.
  for (int tries = 0; ring && LOAD(users) && tries < 500; tries++) usleep(200);
  if (ring && !LOAD(users)) munmap(ring, SIZE);
  close(file);
  file = -1;
}

static bool is_set(size_t offset) {
  struct shark_java_ring *ring = borrow();
  bool result = ring && LOAD(*(uint64_t *)((char *)ring + offset));
  give_back();
  return result;
}

bool is_ring_held(void) { return is_set(offsetof(struct shark_java_ring, is_held)); }
bool is_ring_closed(void) { return is_set(offsetof(struct shark_java_ring, is_closed)); }
bool wants_events(void) { return LOAD(shared) && !is_set(offsetof(struct shark_java_ring, is_paused)); }
bool is_recorder_there(void) { return !is_ring_held() || (flock(file, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK); }

void count_loss(void) {
  struct shark_java_ring *ring = borrow();
  if (ring) __atomic_fetch_add(&ring->lost, 1, __ATOMIC_RELAXED);
  give_back();
}

void count_delay(uint64_t since) {
  struct shark_java_ring *ring = borrow();
  if (ring) __atomic_fetch_add(&ring->waited, now() - since, __ATOMIC_RELAXED);
  give_back();
}

void announce_readiness(void) {
  struct shark_java_ring *ring = borrow();
  if (ring) STORE(ring->is_ready, 1);
  give_back();
}

static bool wait_for_reader(struct shark_java_ring *ring, uint64_t tail) {
  uint64_t start = now();
  while (LOAD(ring->tail) == tail && LOAD(stuck_at) != tail + 1 && LOAD(shared) == ring) {
    if (now() - start > patience || !is_recorder_there()) STORE(stuck_at, tail + 1);
    else usleep(200);
  }
  count_delay(start);
  return LOAD(ring->tail) != tail;
}

static bool claim(struct shark_java_ring *ring, uint64_t length, bool may_wait, uint64_t *first) {
  while (true) {
    uint64_t tail = LOAD(ring->tail);
    *first = LOAD(ring->head);
    if (*first + length > tail + SHARK_JAVA_WORDS) {
      if (!may_wait || !wait_for_reader(ring, tail)) return false;
    } else if (__atomic_compare_exchange_n(&ring->head, first, *first + length, true, __ATOMIC_ACQ_REL, __ATOMIC_RELAXED)) {
      return true;
    }
  }
}

static void fill(uint64_t *words, uint64_t first, const struct part *parts, size_t count) {
  enum { BYTES = SHARK_JAVA_WORDS * sizeof *words };
  size_t offset = first % SHARK_JAVA_WORDS * sizeof *words;
  for (const struct part *part = parts; part < parts + count; offset = (offset + part++->size) % BYTES) {
    size_t before_end = part->size < BYTES - offset ? part->size : BYTES - offset;
    memcpy((char *)words + offset, part->bytes, before_end);
    if (before_end < part->size) memcpy(words, (const char *)part->bytes + before_end, part->size - before_end);
  }
}

void send_parts(unsigned kind, bool may_wait, const struct part *parts, size_t count) {
  size_t size = 0;
  for (size_t index = 0; index < count; index++) size += parts[index].size;
  uint64_t length = 2 + (size + 7) / 8, time = now(), first;
  struct shark_java_ring *ring = borrow();
  if (ring && length <= SHARK_JAVA_LONGEST_RECORD && claim(ring, length, may_wait, &first)) {
    uint64_t *words = (uint64_t *)(ring + 1);
    words[(first + 1) % SHARK_JAVA_WORDS] = time;
    fill(words, first + 2, parts, count);
    uint64_t cpu = kind == SHARK_JAVA_SAMPLE ? (uint64_t)(sched_getcpu() + 1) : 0;
    STORE(words[first % SHARK_JAVA_WORDS], kind | length << 8 | (uint64_t)own_tid() << 32 | (cpu < 1024 ? cpu : 0) << 54);
  } else if (ring) {
    __atomic_fetch_add(&ring->lost, 1, __ATOMIC_RELAXED);
  }
  give_back();
}

struct part text(const char *characters) {
  return characters ? (struct part){characters, strlen(characters) + 1} : (struct part){"", 1};
}

void warn(const char *format, ...) {
  char message[512];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  SEND(SHARK_JAVA_WARNING, text(message));
}
