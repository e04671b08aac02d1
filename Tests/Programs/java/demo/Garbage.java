package demo;

import java.util.ArrayList;
import java.util.List;

/** Drops 200,000 arrays of 4 KB, and keeps 25,000. With an argument, it goes on dropping them. */
public class Garbage {
  static final List<long[]> kept = new ArrayList<>();
  static volatile byte[] sink;

  static void drop() {
    for (int i = 0; i < 200_000; i++) sink = new byte[4096];
  }

  static void keep() {
    for (int i = 0; i < 25_000; i++) kept.add(new long[512]);
  }

  public static void main(String[] arguments) {
    keep();
    System.out.println("ready");
    do drop();
    while (arguments.length > 0);
  }
}
