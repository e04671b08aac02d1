package demo;

import java.io.FileInputStream;
import java.io.IOException;
import java.lang.management.ManagementFactory;

/** Spends 600 ms of CPU time in one method, nearly all of it in the kernel. */
public class Reads {
  static void read(FileInputStream input) throws IOException {
    var clock = ManagementFactory.getThreadMXBean();
    var buffer = new byte[1 << 16];
    long end = clock.getCurrentThreadCpuTime() + 600_000_000;
    while (clock.getCurrentThreadCpuTime() < end) input.read(buffer);
  }

  public static void main(String[] arguments) throws IOException {
    try (var input = new FileInputStream("/dev/urandom")) {
      read(input);
    }
  }
}
