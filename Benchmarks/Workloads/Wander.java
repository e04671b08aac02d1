import java.util.Random;

/** Wander ROUNDS: in each round, allocates at the end of another path of calls. */
public class Wander {
  static final Random RANDOM = new Random(1);
  static volatile byte[] block;

  static void left(int depth) {
    if (depth == 0) block = new byte[1 << 16];
    else if (RANDOM.nextBoolean()) left(depth - 1);
    else right(depth - 1);
  }

  static void right(int depth) {
    if (depth == 0) block = new byte[1 << 16];
    else if (RANDOM.nextBoolean()) left(depth - 1);
    else right(depth - 1);
  }

  public static void main(String[] arguments) {
    for (int round = Integer.parseInt(arguments[0]); round > 0; round--) left(40);
  }
}
