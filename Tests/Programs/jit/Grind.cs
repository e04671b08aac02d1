// Works for some milliseconds in a method that is compiled at run time, and in one that is precompiled.
using System;
using System.Diagnostics;
using System.Runtime.CompilerServices;

static class Program {
  [MethodImpl(MethodImplOptions.NoInlining)]
  static long Grind(int count) {
    long sum = 0;
    for (int i = 0; i < count; i++) sum = (sum * 31 + i) % 1000003;
    return sum;
  }

  static void Main(string[] arguments) {
    Grind(1000000);
    Console.WriteLine("ready");
    for (var clock = Stopwatch.StartNew(); clock.ElapsedMilliseconds < int.Parse(arguments[0]);) {
      Grind(1000000);
      System.Numerics.BigInteger.Pow(3, 20000).ToString();
    }
  }
}
