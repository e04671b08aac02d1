/// What flags and a config file say about a recording. They may still contradict each other: `plan` checks that, and
/// the recorder sees only its result.
package struct RecordingOptions: Equatable, Sendable {
  package var configName = ""
  /// The flags that a report of the recording starts from.
  package var reportDefaults: [String] = []
  /// The same in its typed form, once the flags are all known.
  package var reportQuery = ""
  package var embedded: Set<Embedding> = []
  package var measure = MeasureOptions()
  package var span = Span()
  package var keeping = KeepingOptions()
  package var launch = LaunchOptions()

  package init() {}

  /// Fills in what one option implies for another, and refuses those that contradict each other.
  package func plan(isLaunched: Bool) throws(Failure) -> RecordingPlan {
    let measure = try measure.settled(isLaunched: isLaunched)
    if keeping.triggers.cpuLimit != nil && measure.kernel?.samplesTime != true {
      throw Failure(
        "--on-cpu needs timer samples, and this recording has none.",
        self.measure.events.isEmpty ? "Use --config all-thread-states." : "Add --event cpu-clock.")
    }
    let retention = try keeping.settled(duration: span.duration)
    var span = span
    if !isLaunched && retention.window == nil && !retention.isBatch && !retention.startsPaused {
      span.duration = span.duration ?? Span.attachedDuration
    }
    return RecordingPlan(
      configName: configName, reportDefaults: reportDefaults, reportQuery: reportQuery, measure: measure, span: span,
      retention: retention,
      launch: launch, probes: self.measure.probes)
  }
}

/// When a recording starts and ends.
package struct Span: Equatable, Sendable {
  package var delay = Nanoseconds.zero
  /// Nil means until a launched command exits, or `attachedDuration` for any other target. On a schedule, it is the
  /// length of each period.
  package var duration: Nanoseconds?
  /// Ends the recording after this many events.
  package var limit: Int?

  package static let attachedDuration = Nanoseconds.seconds(30)
}

/// How a target is treated.
package struct LaunchOptions: Equatable, Sendable {
  /// Whether a launched command may finish after the recording has ended.
  package var keepsRunning = false
  package var storesArguments = true
  /// Whether to ask a launched runtime, or a running .NET, to list its JIT code.
  package var namesJITCode = false
}
