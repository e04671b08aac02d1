// Leaks 1,000 bytes, and has the runtimes allocate what they keep until exit. With an argument, a thread runs on.
#include <pthread.h>
#include <pwd.h>
#include <unistd.h>

#include <clocale>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <iostream>

#include "spin.h"

NOINLINE void leak() {
  void *block = malloc(1000);
  __asm__ volatile("" : : "r"(block) : "memory");
}

// A destructor must still find the runtimes whole.
struct Farewell {
  ~Farewell() { printf("bye %s\n", getpwuid(0)->pw_name); }
} farewell;

int main(int count, char **) {
  leak();
  std::cout << "hello" << std::endl;
  pthread_t thread;
  if (count > 1) return pthread_create(&thread, nullptr, [](void *) -> void * { return pause(), nullptr; }, nullptr);
  setlocale(LC_ALL, "C.UTF-8");
  time_t now = time(nullptr);
  return localtime(&now) == nullptr;
}
