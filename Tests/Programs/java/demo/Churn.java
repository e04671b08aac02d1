package demo;

import java.io.File;
import java.net.URL;
import java.net.URLClassLoader;

/** Loads and unloads classes, starts threads, overflows stacks and collects, until there is a file `stop`. */
public class Churn {
  static volatile Object sink;

  public static class Victim implements Runnable {
    static int down(int depth) {
      return depth == 0 ? 0 : 1 + down(depth - 1);
    }

    public void run() {
      for (int i = 0; i < 200; i++) sink = new int[down(100) * 20];
      try {
        down(-1);
      } catch (StackOverflowError expected) {
        sink = null;
      }
    }
  }

  public static void main(String[] arguments) throws Exception {
    URL[] path = {Churn.class.getProtectionDomain().getCodeSource().getLocation()};
    for (int round = 0; !new File("stop").exists(); round++) {
      try (var loader = new URLClassLoader(path, null)) {
        Thread[] threads = new Thread[4];
        for (int i = 0; i < threads.length; i++) {
          var task = (Runnable) loader.loadClass("demo.Churn$Victim").getConstructor().newInstance();
          (threads[i] = new Thread(null, task, "victim", 256 << 10)).start();
        }
        for (Thread thread : threads) thread.join();
      }
      if (round % 5 == 0) System.gc();
      if (round == 0) System.out.println("ready");
    }
    System.out.println("done");
  }
}
