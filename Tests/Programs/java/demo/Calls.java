package demo;

/** Calls whose counts are known, through every way out of a method. */
public class Calls {
  static class Base {
    Base(int n) {
      if (n % 2 == 0) throw new IllegalArgumentException();
    }
  }

  static class Derived extends Base implements Comparable<Derived> {
    Derived(int n) {
      super(new StringBuilder(n < 0 ? "" : "x").length() + n);
    }

    public int compareTo(Derived other) {
      return 0;
    }
  }

  static int fib(int n) {
    return n < 2 ? n : fib(n - 1) + fib(n - 2);
  }

  static int choose(int n) {
    while (n > 1000) n /= 2;
    switch (n) {
      case 1: case 2: case 3: return 1;
      default:
    }
    switch (n) {
      case 10: return 2;
      case 500: return 3;
      default: throw new IllegalStateException();
    }
  }

  static void nap() throws InterruptedException {
    Thread.sleep(300);
  }

  static synchronized void leaf() {}

  public static void main(String[] arguments) throws Exception {
    long sum = fib(20);
    for (int i = 0; i < 12_345; i++) {
      try {
        sum += choose(i);
      } catch (IllegalStateException expected) {
        leaf();
      }
    }
    for (int i = 0; i < 100; i++) {
      try {
        Comparable<Derived> made = new Derived(i);
        sum += made.compareTo(null);
      } catch (IllegalArgumentException expected) {
        fib(1);
      }
    }
    nap();
    System.out.println(sum);
  }
}
