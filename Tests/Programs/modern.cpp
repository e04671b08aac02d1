// modern throw|lambdas|methods|coroutine: C++ that the compiler or its runtime makes hard to follow.
#include <cstring>
#include <functional>
#if __cplusplus >= 202002L
#include <coroutine>
#endif

#include "spin.h"

struct Cleanup {
  NOINLINE ~Cleanup() { KEEP_FRAME(); }
};

NOINLINE void fail(int depth) {
  Cleanup cleanup;
  if (depth == 0) throw depth;
  if (depth > 0) fail(depth - 1);
}

NOINLINE void recover() {
  try {
    fail(3);
  } catch (int) {
  }
}

NOINLINE void lambdas() {
  std::function<void()> both[] = {
      [] { SPIN(100); },
      [] { SPIN(300); },
  };
  __asm__ volatile("" : : "r"(both) : "memory");
  for (auto &one : both) one();
}

struct Light {
  ALWAYS_INLINE void run() { SPIN(100); }
};

struct Heavy {
  ALWAYS_INLINE void run() { SPIN(300); }
};

NOINLINE void methods() {
  Light::run();
  Heavy::run();
}

#if __cplusplus >= 202002L
struct Steps {
  struct promise_type {
    Steps get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };
  std::coroutine_handle<promise_type> handle;
};

namespace jobs {
NOINLINE Steps generate(int count) {
  while (count-- > 0) {
    SPIN(5);
    co_await std::suspend_always{};
  }
}
}  // namespace jobs
#endif

int main(int count, char **arguments) {
  if (count < 2) return 2;
  if (strcmp(arguments[1], "lambdas") == 0) lambdas();
  if (strcmp(arguments[1], "methods") == 0) methods();
  for (double end = thread_milliseconds() + 1000; strcmp(arguments[1], "throw") == 0 && thread_milliseconds() < end;) {
    for (int round = 0; round < 100; round++) recover();
  }
#if __cplusplus >= 202002L
  for (Steps steps = jobs::generate(60); strcmp(arguments[1], "coroutine") == 0 && !steps.handle.done();) {
    steps.handle.resume();
  }
#endif
  return 0;
}
