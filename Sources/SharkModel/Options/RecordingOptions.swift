/// What to measure and for how long: all that a config file can say about a recording.
package struct RecordingOptions: Equatable, Sendable {
  package var configName = ""
  /// CPU time between samples.
  package var interval = Nanoseconds.milliseconds(1)
  /// Whether to shift the interval by a random amount under 1%, so that it cannot lock step with the program.
  package var fuzz = true
  /// How long to sample. Nil means until a launched command exits, or `attachedDuration` for any other target.
  package var duration: Nanoseconds?
  package var delay = Nanoseconds.zero
  /// Ends the recording after this many samples.
  package var limit: Int?
  /// Whether a launched command may finish after the recording has ended.
  package var keepsRunning = false
  package var storesArguments = true
  /// Whether to sample with one timer a CPU, filtered to the target, and not with one a thread.
  package var isPerCPU = false
  /// Whether to ask a launched runtime for its perf map.
  package var namesJITCode = false
  /// Whether the sink keeps only recent segments, so that each must be short.
  package var isWindowed = false
  /// Also joins copies cut to this size, to measure joins against the truth.
  package var auditBytes: Int?
  /// The flags that a report of the recording starts from.
  package var reportDefaults: [String] = []
  /// The most user stack that a sample copies.
  package var stackBytes = RecordingOptions.largestStackCopy

  package init() {}

  /// The options that shape the measurement, by config key, to be stored with it.
  package var settings: [String: String] {
    let values: [String: String?] = [
      "interval": interval.description, "fuzz": String(fuzz),
      "duration": duration == .never ? nil : duration?.description, "per-cpu": isPerCPU ? "true" : nil,
      "jit": namesJITCode ? "true" : nil,
      "delay": delay == .zero ? nil : delay.description, "limit": limit.map(String.init),
      "stack-bytes": String(stackBytes),
    ]
    return values.compactMapValues { $0 }
  }

  package static let attachedDuration = Nanoseconds.seconds(30)
  /// A perf record's size is 16 bits, and the copy must be a multiple of 8.
  package static let largestStackCopy = 65_528
}

/// What to record.
package enum Target: Equatable, Sendable {
  case command([String])
  case processes([Int32])
  /// Everything, or one cgroup; for as long as a command runs, if there is one.
  case machine(cgroup: String?, while: [String])
}

package let sharkVersion = "0.1.0"
