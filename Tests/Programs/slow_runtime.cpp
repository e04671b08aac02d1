// Usage: slow_runtime throws|loads|returns. Each runs for 200 ms.
#include <dlfcn.h>

#include <stdexcept>
#include <string>

#include "spin.h"

NOINLINE int parse_or_throw(int value) {
  WORK(50);
  if (value % 2) throw std::invalid_argument("odd");
  return value;
}

NOINLINE int parse_or_fail(int value) {
  WORK(50);
  return value % 2 ? -1 : value;
}

int main(int count, char **arguments) {
  const std::string mode = count > 1 ? arguments[1] : "";
  const bool throws = mode == "throws", loads = mode == "loads";
  long failures = 0;
  for (double end = thread_milliseconds() + 200; thread_milliseconds() < end;) {
    for (int i = 0; i < 200; i++) {
      try {
        if (loads) failures += dlsym(RTLD_DEFAULT, "no_such_symbol") == nullptr;
        failures += (throws ? parse_or_throw(i) : parse_or_fail(i)) < 0;
      } catch (const std::invalid_argument &) {
        failures++;
      }
    }
  }
  return failures == 0;
}
