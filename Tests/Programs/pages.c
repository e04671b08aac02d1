// Touches 3,000 fresh pages in one function, between two stretches that only compute; with "wait", only
// once the file "go" exists. With "io", it writes a megabyte to disk and sends one through loopback.
#include <fcntl.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "spin.h"

enum { PAGES = 3000 };

NOINLINE void touch(volatile char *memory, long page_size) {
  for (long page = 0; page < PAGES; page++) memory[page * page_size] = 1;
}

NOINLINE void compute(void) { SPIN(60); }

NOINLINE void fill(void) {
  long page_size = getpagesize();
  char *memory = mmap(NULL, PAGES * page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise(memory, PAGES * page_size, MADV_NOHUGEPAGE);
  touch(memory, page_size);
  KEEP_FRAME();
}

static int input_and_output(void) {
  static char block[1 << 14];
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  int file = open("written", O_WRONLY | O_CREAT, 0666), port = socket(AF_INET, SOCK_DGRAM, 0);
  if (bind(port, (void *)&address, size) || getsockname(port, (void *)&address, &size)) return 1;
  for (int round = 0; round < 64; round++) {
    if (write(file, block, sizeof block) < 0 || sendto(port, block, sizeof block, 0, (void *)&address, size) < 0) return 1;
  }
  return 0;
}

int main(int count, char **arguments) {
  if (count > 1 && !strcmp(arguments[1], "io")) return input_and_output();
  while (count > 1 && access("go", F_OK)) usleep(1000);
  compute();
  fill();
  compute();
  return 0;
}
