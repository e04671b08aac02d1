import java.io.File;

/** Starts threads and processes until there is a file `stop`, and prints how often `work` ran. */
public class Churn {
  static volatile Object sink;

  static void work() {
    for (int round = 0; round < 100; round++) sink = new byte[1000];
  }

  public static void main(String[] arguments) throws Exception {
    int rounds = 0;
    for (; !new File("stop").exists(); rounds++) {
      Thread thread = new Thread(Churn::work);
      thread.start();
      thread.join();
      if (new ProcessBuilder("true").start().waitFor() != 0) System.exit(1);
      Thread.sleep(25);
    }
    System.out.println(rounds);
  }
}
