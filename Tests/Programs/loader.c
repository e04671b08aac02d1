// Loads each library in turn, prints its address, works in it and closes it.
#include <dlfcn.h>
#include <stdio.h>

int main(int count, char **arguments) {
  for (int index = 1; index < count; index++) {
    void *library = dlopen(arguments[index], RTLD_NOW);
    if (!library) return 1;
    void (*enter)(int) = (void (*)(int))dlsym(library, "enter");
    printf("%p\n", (void *)enter);
    enter(100 * index);
    dlclose(library);
  }
  return 0;
}
