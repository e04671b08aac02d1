// libraries COUNT: opens ./l0.so and so on, and then works in each for a few milliseconds. With -DLIBRARY, it is one of them.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "spin.h"

#ifdef LIBRARY
void work(void) { SPIN(3); }
#else
int main(int count, char **arguments) {
  int total = count > 1 ? atoi(arguments[1]) : 0;
  for (int index = 0; index < total; index++) {
    char path[32];
    snprintf(path, sizeof path, "./l%d.so", index);
    void *library = dlopen(path, RTLD_NOW);
    if (!library) return 1;
    ((void (*)(void))dlsym(library, "work"))();
  }
  return 0;
}
#endif
