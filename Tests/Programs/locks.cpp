// One thread keeps each lock for long, and three only pass it on. Another waits for work on a condition variable.
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <condition_variable>
#include <cstdio>
#include <mutex>
#include <shared_mutex>
#include <thread>
#include <vector>

#include "spin.h"

pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
namespace shop {
std::shared_mutex catalog_lock;
}
static std::mutex *heap_lock = new std::mutex;
static std::mutex work_lock;
static std::condition_variable has_work;
static std::atomic<bool> is_done;
static std::atomic<long> waited;

static long nanoseconds() { return std::chrono::steady_clock::now().time_since_epoch().count(); }

// It ends with a jump to the C library.
extern "C" NOINLINE void hog() {
  pthread_mutex_lock(&queue_lock);
  usleep(5000);
  pthread_mutex_unlock(&queue_lock);
}

extern "C" NOINLINE void victim() {
  long start = nanoseconds();
  pthread_mutex_lock(&queue_lock);
  waited += nanoseconds() - start;
  pthread_mutex_unlock(&queue_lock);
}

extern "C" NOINLINE void reload() {
  std::unique_lock guard(shop::catalog_lock);
  usleep(2000);
}

struct HeapGuard {
  HeapGuard() { heap_lock->lock(); }
  ~HeapGuard() { heap_lock->unlock(); }
};

extern "C" NOINLINE void resize() {
  HeapGuard guard;
  usleep(2000);
}

static void pass() {
  while (!is_done) {
    victim();
    usleep(300);
    { std::shared_lock guard(shop::catalog_lock); }
    usleep(300);
    { std::lock_guard guard(*heap_lock); }
  }
}

int main() {
  std::vector<std::thread> threads;
  for (int count = 0; count < 3; count++) threads.emplace_back(pass);
  threads.emplace_back([] {
    std::unique_lock guard(work_lock);
    has_work.wait(guard, [] { return is_done.load(); });
  });
  for (int round = 0; round < 120; round++) {
    if (round < 40) hog(); else if (round < 80) reload(); else resize();
    usleep(1500);
  }
  is_done = true;
  has_work.notify_all();
  for (auto &thread : threads) thread.join();
  printf("%ld\n", waited.load());
}
