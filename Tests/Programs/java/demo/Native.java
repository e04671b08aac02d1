package demo;

import java.util.ArrayList;

/** Spends its time below a JNI call, in a library's sort, and in the collector. */
public class Native {
  static native void spin();

  static void sort() {
    var random = new java.util.Random(1);
    var values = new ArrayList<Integer>();
    for (int i = 0; i < 1_000_000; i++) values.add(random.nextInt());
    values.sort(null);
    for (int i = 0; i < 3; i++) System.gc();
  }

  public static void main(String[] arguments) {
    System.load(new java.io.File("libspin.so").getAbsolutePath());
    spin();
    sort();
  }
}
