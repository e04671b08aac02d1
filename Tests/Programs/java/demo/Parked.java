package demo;

import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.LockSupport;

/** Virtual threads that work deep in their stacks, both before and after they have parked. It runs on Java 21. */
public class Parked {
  static volatile long sink;

  static void work() {
    long value = sink;
    for (int i = 0; i < 1_000_000; i++) value = value * 31 + (value >>> 7);
    sink = value;
  }

  static void before() {
    work();
  }

  static void after() {
    LockSupport.parkNanos(200_000);
    work();
  }

  static void descend(int depth) {
    if (depth > 0) {
      descend(depth - 1);
      sink++;
    } else {
      before();
      after();
    }
  }

  static void request() {
    descend(40);
  }

  public static void main(String[] arguments) throws Exception {
    var threads = (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
    for (int i = 0; i < 600; i++) threads.submit(Parked::request).get();
  }
}
