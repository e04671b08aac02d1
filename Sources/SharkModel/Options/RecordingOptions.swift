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
  /// The flags that a report of the recording starts from.
  package var reportDefaults: [String] = []
  /// The most user stack that a sample copies.
  package var stackBytes = RecordingOptions.largestStackCopy

  package init() {}

  /// The options that shape the measurement, by config key, to be stored with it.
  package var settings: [String: String] {
    let values: [String: String?] = [
      "interval": interval.description, "fuzz": String(fuzz), "duration": duration?.description,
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
}

package let sharkVersion = "0.1.0"
