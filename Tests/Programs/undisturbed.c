// Does what a sampler that stops threads could disturb, and prints how often it went wrong. Usage: undisturbed MODE COUNT
//   waits      COUNT calls that must end by their timeouts, in epoll_wait, poll, nanosleep, sigtimedwait and recv
//   transfers  large reads and writes that must be whole
//   devices    only the reads of those, which spend their time in the kernel
//   stream     writes a known stream into a pipe, with a loop that allows for short counts
//   signals    queued signals, each of which must arrive once, with its value
//   wakes      signals that must each end one epoll_pwait, which nothing else may end
//   execs      children that work for a moment, and then run ./privileged, a set-user-ID copy of this program
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

enum { wait_kinds = 5, threads_per_kind = 4, block_words = 1 << 19 };

static long count, faults;
static unsigned long block[block_words];

static void expect(int is_right, const char *what) {
  if (!is_right && __atomic_fetch_add(&faults, 1, __ATOMIC_RELAXED) < 5) fprintf(stderr, "%s: %s\n", what, strerror(errno));
}

NOINLINE static void *wait_often(void *argument) {
  const struct timespec moment = {0, 1000000};
  int epoll = epoll_create1(0), sockets[2];
  char byte;
  sigset_t unsent;
  sigemptyset(&unsent);
  sigaddset(&unsent, SIGUSR1);
  expect(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) == 0, "socketpair");
  setsockopt(sockets[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, 1000}, sizeof(struct timeval));
  for (long call = 0; call < count / (wait_kinds * threads_per_kind); call++) {
    WORK(30000);
    switch ((long)argument) {
    case 0: expect(epoll_wait(epoll, &(struct epoll_event){0}, 1, 1) == 0, "epoll_wait"); break;
    case 1: expect(poll(NULL, 0, 1) == 0, "poll"); break;
    case 2: expect(nanosleep(&moment, NULL) == 0, "nanosleep"); break;
    case 3: expect(sigtimedwait(&unsent, NULL, &moment) < 0 && errno == EAGAIN, "sigtimedwait"); break;
    default: expect(recv(sockets[0], &byte, 1, 0) < 0 && errno == EAGAIN, "recv");
    }
  }
  return NULL;
}

static void waits(void) {
  pthread_t threads[wait_kinds * threads_per_kind];
  for (long index = 0; index < wait_kinds * threads_per_kind; index++)
    pthread_create(&threads[index], NULL, wait_often, (void *)(index % wait_kinds));
  for (int index = 0; index < wait_kinds * threads_per_kind; index++) pthread_join(threads[index], NULL);
}

static void reap(pid_t child, const char *what) {
  int status;
  expect(waitpid(child, &status, 0) == child && status == 0, what);
}

static void number_block(long round) {
  for (long index = 0; index < block_words; index++) block[index] = (unsigned long)(round * block_words + index);
}

// Checks that the stream has each number once, in order.
static pid_t start_reader(int ends[2], int is_socket) {
  pid_t child = fork();
  if (child != 0) return child;
  close(ends[1]);
  for (long round = 0; round < count; round++) {
    for (size_t done = 0; done < sizeof block;) {
      char *room = (char *)block + done;
      ssize_t got = is_socket ? recv(ends[0], room, sizeof block, MSG_WAITALL) : read(ends[0], room, sizeof block - done);
      if (got <= 0 || (is_socket && got != sizeof block)) _exit(1);
      done += (size_t)got;
    }
    for (long index = 0; index < block_words; index++)
      if (block[index] != (unsigned long)(round * block_words + index)) _exit(1);
  }
  _exit(read(ends[0], block, 1) != 0);
}

enum way { whole_write, whole_send, whole_writev, whole_sendmsg, looped_write };

NOINLINE static void send_blocks(enum way way) {
  int ends[2], is_socket = way == whole_send || way == whole_sendmsg;
  struct iovec pieces[] = {{block, 8}, {block + 1, sizeof block / 2 - 8}, {block + block_words / 2, sizeof block / 2}};
  struct msghdr message = {.msg_iov = pieces, .msg_iovlen = 3};
  expect((is_socket ? socketpair(AF_UNIX, SOCK_STREAM, 0, ends) : pipe(ends)) == 0, "pipe");
  pid_t reader = start_reader(ends, is_socket);
  close(ends[0]);
  for (long round = 0; round < count; round++) {
    number_block(round);
    if (way == whole_send) expect(send(ends[1], block, sizeof block, 0) == sizeof block, "send");
    if (way == whole_write) expect(write(ends[1], block, sizeof block) == sizeof block, "write");
    if (way == whole_writev) expect(writev(ends[1], pieces, 3) == sizeof block, "writev");
    if (way == whole_sendmsg) expect(sendmsg(ends[1], &message, 0) == sizeof block, "sendmsg");
    for (ssize_t done = 0, put = 0; way == looped_write && put >= 0 && done < (ssize_t)sizeof block; done += put)
      put = write(ends[1], (char *)block + done, sizeof block - (size_t)done);
  }
  close(ends[1]);
  reap(reader, "the reader");
}

NOINLINE static void read_devices(void) {
  int zeros = open("/dev/zero", O_RDONLY);
  for (long round = 0; round < count; round++) {
    expect(read(zeros, block, sizeof block) == sizeof block && block[block_words - 1] == 0, "/dev/zero");
    expect(getrandom(block, sizeof block, 0) == sizeof block && block[block_words - 1] != 0, "getrandom");
  }
}

static volatile long arrived;

static void take_signal(int number, siginfo_t *information, void *context) {
  (void)number, (void)context;
  if (information->si_value.sival_int != arrived++) faults++;
}

static void signals(void) {
  pid_t parent = getpid();
  sigaction(SIGRTMIN, &(struct sigaction){.sa_sigaction = take_signal, .sa_flags = SA_SIGINFO | SA_RESTART}, NULL);
  pid_t sender = fork();
  for (int index = 0; sender == 0 && index < count; index++) {
    while (sigqueue(parent, SIGRTMIN, (union sigval){index}) != 0 && errno == EAGAIN) continue;
    WORK(10000);
  }
  if (sender == 0) _exit(0);
  while (waitpid(sender, NULL, WNOHANG) == 0) WORK(10000);
  expect(arrived == count, "a signal was lost");
}

static int epoll_to_wake;

NOINLINE static int identity(volatile int number) { return number; }

// It leaves a fitting argument in the first register, as if the wait had only been stopped.
static void take_wake(int number) {
  (void)number;
  arrived++;
  identity(epoll_to_wake);
}

static void wakes(void) {
  pid_t parent = getpid();
  int cues[2];
  char cue = 0;
  sigset_t waking, usual;
  sigemptyset(&waking);
  sigaddset(&waking, SIGUSR1);
  sigprocmask(SIG_BLOCK, &waking, &usual);
  signal(SIGUSR1, take_wake);
  epoll_to_wake = epoll_create1(0);
  expect(pipe(cues) == 0, "pipe");
  pid_t sender = fork();
  for (long round = 0; sender == 0 && round < count && read(cues[0], &cue, 1) == 1; round++) kill(parent, SIGUSR1);
  if (sender == 0) _exit(read(cues[0], &cue, 1) != 1);
  for (long round = 0; round < count && !faults; round++) {
    expect(write(cues[1], &cue, 1) == 1, "write");
    WORK((unsigned long)round % 7 * 3000);
    int result = epoll_pwait(epoll_to_wake, &(struct epoll_event){0}, 1, 30000, &usual);
    expect(result < 0 && errno == EINTR && arrived == round + 1, "epoll_pwait");
  }
  kill(sender, SIGKILL);
}

static void execs(void) {
  // Copying a long argument keeps the kernel in the part of exec where a tracer matters.
  memset(block, 'x', 100000);
  for (long round = 0; round < count; round++) {
    pid_t child = fork();
    if (child == 0) {
      SPIN(3);
      execle("./privileged", "privileged", "is-root", (char *)block, NULL, (char *[]){"KEPT=1", NULL});
      _exit(127);
    }
    reap(child, "the set-user-ID program");
  }
}

int main(int argument_count, char **arguments) {
  if (argument_count != 3) return 2;
  const char *mode = arguments[1];
  count = atol(arguments[2]);
  if (strcmp(mode, "is-root") == 0) return geteuid() != 0 || strlen(arguments[2]) != 100000 || !getenv("KEPT");
  if (strcmp(mode, "waits") == 0) waits();
  if (strcmp(mode, "stream") == 0) send_blocks(looped_write);
  if (strcmp(mode, "signals") == 0) signals();
  if (strcmp(mode, "wakes") == 0) wakes();
  if (strcmp(mode, "execs") == 0) execs();
  if (strcmp(mode, "devices") == 0) read_devices();
  if (strcmp(mode, "transfers") == 0) {
    read_devices();
    for (enum way way = whole_write; way < looped_write; way++) send_blocks(way);
  }
  printf("%ld\n", faults);
  return 0;
}
