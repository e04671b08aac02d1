import Glibc
import SharkSystem

/// The environment variables that make runtimes list their JIT code in `/tmp/perf-PID.map`.
enum JITSwitches {
  /// Sets them in Shark's own environment, which a launched command inherits.
  static func turnOn() {
    // Without the second flag, all of node's interpreted functions share one native frame.
    let node = [Machine.environment("NODE_OPTIONS"), "--perf-basic-prof --interpreted-frames-native-stack"].compactMap {
      $0
    }
    setenv("NODE_OPTIONS", node.joined(separator: " "), 1)
    setenv("PYTHONPERFSUPPORT", "1", 1)
    // 3 asks .NET for the map without a jitdump. Without the tier in its name, a method counts as one however it was compiled.
    setenv("DOTNET_PerfMapEnabled", "3", 0)
    // The map lists only what is compiled at run time, so precompiled code must not be used.
    setenv("DOTNET_ReadyToRun", "0", 0)
    setenv("DOTNET_PerfMapShowOptimizationTiers", "0", 0)
  }
}
