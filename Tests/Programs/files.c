// Uses files, pipes and sockets in every way that changes what a descriptor stands for. The calls to compare come after
// a getppid. With an argument, it waits on descriptors that it opened long before.
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

static char buffer[4096] = "secret contents";

static void need(long result) {
  if (result < 0) _exit(1);
}

static struct sockaddr_in listen_on_loopback(int *listener) {
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
  socklen_t size = sizeof address;
  need(*listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  need(bind(*listener, (struct sockaddr *)&address, size));
  need(listen(*listener, 1));
  need(getsockname(*listener, (struct sockaddr *)&address, &size));
  return address;
}

static void connect_pair(int ends[2]) {
  int listener;
  struct sockaddr_in address = listen_on_loopback(&listener);
  need(ends[0] = socket(AF_INET, SOCK_STREAM, 0));
  need(connect(ends[0], (struct sockaddr *)&address, sizeof address));
  need(ends[1] = accept4(listener, NULL, NULL, SOCK_CLOEXEC));
}

NOINLINE void write_log(int file) {
  for (int round = 0; round < 10; round++) need(write(file, buffer, 100));
  need(fsync(file));
}

// The path is in a page that nothing has touched.
static void open_from_untouched_page(void) {
  int file = open("name", O_RDWR | O_CREAT, 0600);
  need(write(file, "log.txt", 8));
  need(open(mmap(NULL, 8, PROT_READ, MAP_PRIVATE, file, 0), O_RDONLY));
}

static void use_files(void) {
  int log = open("log.txt", O_WRONLY | O_CREAT | O_TRUNC, 0644);
  write_log(log);
  need(dup2(log, 20));
  need(close(log));
  need(mkdir("a folder", 0755));
  int folder = open("a folder", O_RDONLY | O_DIRECTORY);
  int other = openat(folder, "other", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  need(write(other, buffer, 7));
  need(sendfile(other, open("log.txt", O_RDONLY), NULL, 300));
  need(renameat(folder, "other", AT_FDCWD, "moved"));
  need(lseek(other, 0, SEEK_SET));
  need(open("missing", O_RDONLY) + 1);
  open_from_untouched_page();
}

static void use_sockets(void) {
  int ends[2];
  connect_pair(ends);
  need(send(ends[0], buffer, 33, MSG_NOSIGNAL));
  need(recv(ends[1], buffer, sizeof buffer, 0));
  need(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
  need(write(ends[0], buffer, 5));
  need(pipe2(ends, O_CLOEXEC));
  struct epoll_event event = {.events = EPOLLIN};
  need(epoll_ctl(epoll_create1(0), EPOLL_CTL_ADD, ends[0], &event));
}

NOINLINE static void wait_for_peer(void) {
  int ends[2];
  connect_pair(ends);
  int log = open("log.txt", O_WRONLY | O_CREAT, 0644);
  need(close(open("ready", O_WRONLY | O_CREAT, 0644)));
  if (fork() == 0) need(read(ends[1], buffer, 1));
  while (write(log, buffer, 1) == 1) usleep(1000);
}

int main(int count, char **arguments) {
  if (count > 1 && strcmp(arguments[1], "child") == 0) return write(20, buffer, 11) != 11;
  if (count > 1) wait_for_peer();
  getppid();
  use_files();
  use_sockets();
  if (fork() == 0) execl(arguments[0], arguments[0], "child", NULL);
  int status;
  return wait(&status) < 0 || status;
}
