import SharkModel

extension RecordingOptions {
  /// The flags of `record` that describe the measurement. Each is a config key too.
  package static let table: [Option<Self>] = [
    Option("interval", "TIME", "CPU time between samples (1ms)") { options, text throws(Failure) in
      options.interval = try Parse.positiveDuration(text)
    },
    Option("duration", "TIME", "Stop after this long (a command: when it exits; otherwise 30s)") {
      options, text throws(Failure) in
      options.duration = try Parse.positiveDuration(text)
    },
    Option("delay", "TIME", "Start sampling after this long") { options, text throws(Failure) in
      options.delay = try Nanoseconds(parsing: text)
    },
    Option("limit", "N", "Stop after N samples") { options, text throws(Failure) in
      options.limit = try Parse.integer(text, in: 1...Int.max)
    },
    Option(switch: "keep-running", "When the recording stops first, wait for the command; don't send SIGTERM") {
      $0.keepsRunning = $1
    },
    Option(switch: "jit", "Have a launched node, Python 3.12 or .NET name its JIT code") { $0.namesJITCode = $1 },
    Option(switch: "per-cpu", "Use CPU-wide timers, which sample even the shortest processes fairly (needs root)") {
      $0.isPerCPU = $1
    },
    Option(switch: "no-arguments", "Leave command lines out of the session") { $0.storesArguments = !$1 },
    Option(switch: "fuzz", "Shift the interval by a random amount under 1% (on; --fuzz=false turns it off)") {
      $0.fuzz = $1
    },
    Option("stack-bytes", "N", "The most stack that a sample copies (65528, the kernel's limit)") {
      options, text throws(Failure) in
      options.stackBytes = try Parse.integer(text, in: 512...RecordingOptions.largestStackCopy) & ~7
    },
    Option("audit-joins", "N", "Also cut each stack at N bytes, join those, and count the wrong joins") {
      options, text throws(Failure) in
      options.auditBytes = try Parse.integer(text, in: 64...RecordingOptions.largestStackCopy)
    },
  ]
}
