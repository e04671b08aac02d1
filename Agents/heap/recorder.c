#define _GNU_SOURCE
#include "recorder.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include "system.h"

// These outlive a fork, and whatever the program does to its environment.
uint64_t sample_bytes;
uint64_t options;
static struct sockaddr_un address;
static socklen_t address_size;
static uint64_t token;
static ino_t recorder_network;

// Zero without /proc.
static ino_t current_network(void) {
  struct stat status;
  return stat("/proc/thread-self/ns/net", &status) == 0 ? status.st_ino : 0;
}

bool read_settings(void) {
  const char *text = getenv(SHARK_HEAP_VARIABLE);
  const char *colon = text ? strchr(text, ':') : NULL;
  if (!colon) return false;
  size_t name_length = (size_t)(colon - text);
  if (name_length >= sizeof address.sun_path) return false;
  // An abstract name starts with a zero.
  address.sun_family = AF_UNIX;
  memcpy(address.sun_path + 1, text, name_length);
  address_size = (socklen_t)(sizeof(sa_family_t) + 1 + name_length);
  char *rest;
  token = parse_number(colon + 1, &rest, 10);
  sample_bytes = *rest ? parse_number(rest + 1, &rest, 10) : 0;
  options = *rest ? parse_number(rest + 1, NULL, 10) : 0;
  return true;
}

long call_recorder(void) {
  long socket = syscall(SYS_socket, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  if (socket < 0) return -errno;
  if (syscall(SYS_connect, socket, &address, address_size) == 0) return socket;
  int error = errno;
  close_file(socket);
  return -error;
}

bool greet(long socket, struct shark_heap_greeting greeting, int file) {
  recorder_network = current_network();
  greeting.token = token;
  struct iovec body = {.iov_base = &greeting, .iov_len = sizeof greeting};
  struct msghdr message = {.msg_iov = &body, .msg_iovlen = 1};
  _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof file)] = {0};
  if (file >= 0) {
    message.msg_control = control;
    message.msg_controllen = sizeof control;
    struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
    rights->cmsg_len = CMSG_LEN(sizeof file);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(rights), &file, sizeof file);
  }
  while (syscall(SYS_sendmsg, socket, &message, MSG_NOSIGNAL) < 0) {
    if (errno != EINTR) return false;
  }
  return true;
}

bool is_in_other_network(void) {
  ino_t network = current_network();
  return network && recorder_network && network != recorder_network;
}

enum presence probe_recorder(void) {
  long socket = call_recorder();
  if (socket >= 0) {
    close_file(socket);
    return PRESENT;
  }
  // From another network namespace, a live recorder's name is refused too.
  bool is_same_network = recorder_network && current_network() == recorder_network;
  return socket == -ECONNREFUSED && is_same_network ? GONE : OUT_OF_REACH;
}
