// embedder LIBPYTHON CODE: a program that loads Python while it runs, and has it run that code.
#include <dlfcn.h>
#include <stddef.h>

int main(int count, char **arguments) {
  void *library = count == 3 ? dlopen(arguments[1], RTLD_NOW | RTLD_GLOBAL) : NULL;
  if (!library) return 1;
  ((void (*)(void))dlsym(library, "Py_Initialize"))();
  return ((int (*)(const char *))dlsym(library, "PyRun_SimpleString"))(arguments[2]) != 0;
}
