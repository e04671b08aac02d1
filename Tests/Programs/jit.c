// Makes code at run time, lists it in its perf map, and runs it. The argument says how to spoil the map.
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "spin.h"

int main(int count, char **arguments) {
#ifdef __aarch64__
  // stp x29, x30, [sp, #-16]!; mov x29, sp; 1: subs x0, x0, #1; b.ne 1b; ldp x29, x30, [sp], #16; ret
  static const unsigned loop[] = {0xA9BF7BFD, 0x910003FD, 0xF1000400, 0x54FFFFE1, 0xA8C17BFD, 0xD65F03C0};
#else
  // push %rbp; mov %rsp, %rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret
  static const unsigned char loop[] = {0x55, 0x48, 0x89, 0xE5, 0x48, 0xFF, 0xCF, 0x75, 0xFB, 0x5D, 0xC3};
#endif
  void *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memcpy(code, loop, sizeof loop);
  __builtin___clear_cache(code, (char *)code + sizeof loop);

  char path[64];
  snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
  unlink(path);
  puts(path);
  if (count == 1) {
    FILE *map = fopen(path, "w");
    fprintf(map, "not a line\n0x%lx %zx made at run time\r\n", (long)code, sizeof loop);
    fclose(map);
  } else if (strcmp(arguments[1], "fifo") == 0) {
    mkfifo(path, 0600);
  } else if (strcmp(arguments[1], "huge") == 0) {
    fclose(fopen(path, "w"));
    if (truncate(path, 1L << 40)) return 1;
  }
  for (double end = thread_milliseconds() + 300; thread_milliseconds() < end;) ((void (*)(long))code)(1000000);
  return 0;
}
