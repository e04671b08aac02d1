import Glibc
import SharkSystem

/// The environment variables that make runtimes list their JIT code.
enum JITSwitches {
  /// Whether the user's own environment asks for a perf map or a jitdump.
  static let wereOnAlready =
    Machine.environment("NODE_OPTIONS")?.has("--perf") == true
    || ["PYTHONPERFSUPPORT", "DOTNET_PerfMapEnabled"].contains { Machine.environment($0) != nil }

  /// node writes its jitdump into its working folder, and newer versions abort if they cannot.
  private static let canWriteDump = access(".", W_OK) == 0

  static var warnings: [String] {
    let warning =
      "This folder cannot be written to, so --jit asks node for no jitdump: its code has no lines, and reused addresses no names. "
      + "Record from a folder that can."
    return canWriteDump ? [] : [warning]
  }

  /// Sets them in Shark's own environment, which a launched command inherits.
  static func turnOn() {
    _ = wereOnAlready
    // The perf map names what V8 has not yet written to its jitdump. Without the last flag, all interpreted functions
    // share one native frame.
    let flags = (canWriteDump ? "--perf-prof " : "") + "--perf-basic-prof --interpreted-frames-native-stack"
    let own = Machine.environment("NODE_OPTIONS") ?? ""
    if !own.has(flags) { setenv("NODE_OPTIONS", own.isEmpty ? flags : own + " " + flags, 1) }
    setenv("PYTHONPERFSUPPORT", "1", 1)
    // 2 asks .NET for a jitdump alone. Unlike its perf map, that also lists precompiled code.
    setenv("DOTNET_PerfMapEnabled", "2", 0)
    // By default .NET 10 lists whole blocks of stubs, and its dump ends at the first block that it cannot read.
    setenv("DOTNET_PerfMapStubGranularity", "2", 0)
  }
}
