package demo;

/** Two counted loops with no safepoint do 3:1 work, for as many seconds of CPU time as the argument says. */
public class Shares {
  static volatile long sink;

  static long three(long value) {
    for (int i = 0; i < 300_000; i++) value = value * 31 + (value >>> 7); // hot line
    return value;
  }

  static long one(long value) {
    for (int i = 0; i < 100_000; i++) value = value * 31 + (value >>> 7);
    return value;
  }

  static void work(double seconds) {
    var clock = java.lang.management.ManagementFactory.getThreadMXBean();
    System.out.println("ready");
    while (clock.getCurrentThreadCpuTime() < seconds * 1e9) {
      // Each stretch spans several samples, which makes the shares far steadier than chance would.
      for (int i = 0; i < 150; i++) sink = three(sink | 1);
      for (int i = 0; i < 150; i++) sink = one(sink | 1);
    }
  }

  public static void main(String[] arguments) throws Exception {
    new Thread(() -> work(Double.parseDouble(arguments[0])), "a worker with a long name").start();
  }
}
