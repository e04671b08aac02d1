// Waits for 200 ms, deep inside the standard library.
#include <future>
#include <thread>

#include "spin.h"

NOINLINE int takeOrder(std::future<int> &order) {
  int value = order.get();
  KEEP_FRAME();
  return value;
}

int main() {
  auto order = std::async(std::launch::async, [] {
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    return 0;
  });
  return takeOrder(order) != 0;
}
