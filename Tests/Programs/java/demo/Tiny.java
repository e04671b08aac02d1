package demo;

/** Spends a second of CPU time entering and leaving a method that does next to nothing. */
public class Tiny {
  static int sink;

  static int next(int value) {
    return value + 1;
  }

  static void calls() {
    for (int i = 0; i < 20_000; i++) sink = next(next(next(sink)));
  }

  public static void main(String[] arguments) {
    var clock = java.lang.management.ManagementFactory.getThreadMXBean();
    Runnable work = () -> {
      while (clock.getCurrentThreadCpuTime() < 1e9) calls();
    };
    new Thread(work, "worker").start();
  }
}
