// The bundle's bin/shark. It is linked statically, and runs the program through the bundle's own loader and libraries,
// so that nothing is needed of the system, and the environment reaches a profiled command unchanged.
#define _GNU_SOURCE
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int count, char **words) {
  static char root[PATH_MAX];
  if (readlink("/proc/self/exe", root, sizeof root - 1) < 0) {
    fputs("shark: cannot find its own files: /proc is not mounted.\n       Mount it with: mount -t proc proc /proc\n", stderr);
    return 125;
  }
  *strrchr(root, '/') = 0;
  char **command = calloc((size_t)count + 4, sizeof *command);
  // The loader is named shark, since the process gets that name. It would split a path at colons, so it is given none.
  if (!command || asprintf(&command[0], "%s/../lib/shark/shark", root) < 0 ||
      asprintf(&command[3], "%s/../lib/shark/program", root) < 0)
    return 125;
  command[1] = "--library-path";
  command[2] = "$ORIGIN";
  for (int index = 1; index < count; index++) command[index + 3] = words[index];
  execv(command[0], command);
  fprintf(stderr, "shark: cannot run %s: %m.\n       Unpack the whole archive, and link to bin/shark rather than copy it.\n", command[0]);
  return 125;
}
