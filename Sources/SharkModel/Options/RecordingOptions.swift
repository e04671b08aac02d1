/// What to measure and for how long: all that a config file can say about a recording.
package struct RecordingOptions: Equatable, Sendable {
  package var configName = ""
  package var tracing = Tracing.none
  /// The stacks a second that a trace takes of each kind of event under a flood.
  package var stackRate = 2000
  /// A malloc trace keeps about one allocation for each this many bytes; nil keeps all.
  package var sampleBytes: Int64?
  package var java = JavaMeasure.none
  /// The classes and packages of a Java call trace.
  package var includedClasses: [String] = []
  /// Whether to run nothing, and apply the rules of advice to the code.
  package var isStatic = false
  package var embedded: Set<Embedding> = []
  /// What to take stacks on; with none, the timer.
  package var events: [String] = []
  /// Nil leaves it to the kind of event.
  package var rate: SamplingRate?
  /// What to read at every interval.
  package var counters: [String] = []
  /// CPU time between the timer's samples, and wall time between the readings of counters.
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
  /// Keeps only the last stretch, in segments of `segmentLength`.
  package var window: WindowLength?
  package var segmentLength: Nanoseconds?
  /// Keeps nothing until it is told to start.
  package var isPaused = false
  /// Writes a session for each start and stop.
  package var isBatch = false
  /// Starts a period of `duration` this often.
  package var every: Nanoseconds?
  /// How many regions and snapshots to keep; older ones are deleted.
  package var keepCount: Int?
  package var stallLimit: Nanoseconds?
  /// As a share of one CPU.
  package var cpuLimit: Double?
  /// By the name of a signpost interval.
  package var slowLimits: [String: Nanoseconds] = [:]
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
      "interval": hasTimer ? interval.description : nil, "fuzz": hasTimer ? String(fuzz) : nil,
      "sample-bytes": sampleBytes.map(String.init), "java": java == .none ? nil : java.rawValue,
      "include": includedClasses.isEmpty ? nil : includedClasses.joined(separator: ","),
      "trace": tracing == .none ? nil : tracing.rawValue,
      "stack-rate": tracing == .none || tracing == .malloc ? nil : String(stackRate),
      "on-slow": slowLimits.isEmpty ? nil : slowLimits.map { "\($0)=\($1)" }.sorted().joined(separator: " "),
      "duration": duration?.description, "per-cpu": isPerCPU ? "true" : nil,
      "jit": namesJITCode ? "true" : nil,
      "paused": isPaused ? "true" : nil, "window": window?.description, "every": every?.description,
      "on-stall": stallLimit?.description, "on-cpu": cpuLimit.map { ($0 * 100).fixed(0) + "%" },
      "delay": delay == .zero ? nil : delay.description, "limit": limit.map(String.init),
      "event": events.isEmpty ? nil : events.joined(separator: ","),
      "counters": counters.isEmpty ? nil : counters.joined(separator: ","), "period": rate?.period.map(String.init),
      "frequency": rate?.frequency.map(String.init),
    ]
    return values.compactMapValues { $0 }
  }

  private var hasTimer: Bool { (tracing == .none || tracing == .threadStates) && (java == .none || java == .time) }
  /// The interval after a new random shift, if it has one.
  package func shiftedInterval() -> Nanoseconds {
    let reach = fuzz ? interval.count / 101 : 0
    return interval + Nanoseconds(.random(in: -reach...reach))
  }

  package var tracesAllocations: Bool { tracing == .malloc || java == .allocations }
  package var samplesTime: Bool { hasTimer && (events.isEmpty || events.contains(Series.cpuClockName)) }

  /// Fills in what one option implies for another, and refuses those that contradict each other.
  package mutating func settle(isLaunched: Bool) throws(Failure) {
    try settleJava(isLaunched: isLaunched)
    try settleEvents()
    guard samplesTime || cpuLimit == nil else {
      throw Failure(
        "--on-cpu needs timer samples, and this recording has none.",
        events.isEmpty ? "Use --config all-thread-states." : "Add --event cpu-clock.")
    }
    if stallLimit != nil || cpuLimit != nil || !slowLimits.isEmpty {
      let longest = max(stallLimit ?? .zero, slowLimits.values.max() ?? .zero)
      window = window ?? .time(max(.seconds(5), longest + longest))
    }
    if let every {
      guard duration ?? every <= every else {
        throw Failure("--duration is longer than --every.", "The duration is that of each period.")
      }
      guard !isPaused else { throw Failure("--every starts each period by itself, so it cannot be --paused.") }
      isBatch = true
    }
    guard keepCount == nil || isBatch || window != nil else {
      throw Failure("--keep applies to the files of --batch, --every or --window.")
    }
    guard isLaunched || !namesJITCode else {
      throw Failure(
        "--jit works only on a command that Shark launches.",
        "Start the runtime with its own flag (node --perf-basic-prof, python3 -X perf); Shark then finds its perf map.")
    }
    if !isLaunched && window == nil && !isBatch && !isPaused { duration = duration ?? Self.attachedDuration }
    // Longer segments give joins more evidence; shorter ones keep less than the window needs.
    if case .time(let length) = window {
      segmentLength = segmentLength ?? max(.seconds(1), min(.seconds(10), Nanoseconds(length.count / 4)))
    }
    if window != nil { segmentLength = segmentLength ?? .seconds(1) }
  }

  private mutating func settleJava(isLaunched: Bool) throws(Failure) {
    guard (java == .calls) != includedClasses.isEmpty else {
      throw java == .calls
        ? Failure(
          "a Java call trace needs to know which classes to trace.",
          "Name them, or their package: --include com.example")
        : Failure("--include is for a Java call trace.", "Add --config java-call-trace.")
    }
    guard java != .calls || isLaunched else {
      throw Failure(
        "a Java call trace works only on a command that Shark launches, since it changes classes as they load.",
        "For a running JVM, use --config java-time-profile.")
    }
    guard java == .none || (tracing == .none && events.isEmpty && !isPerCPU && (java == .time || counters.isEmpty))
    else {
      throw Failure(
        "this Java config takes no --trace, --event\(java == .time ? "" : ", --counters") or --per-cpu.",
        "Record those apart.")
    }
    if java == .allocations { sampleBytes = sampleBytes ?? 128 << 10 }
  }

  private mutating func settleEvents() throws(Failure) {
    guard tracesAllocations || sampleBytes == nil else {
      throw Failure("--sample-bytes is for a trace of allocations.", "Add --config malloc-trace or java-alloc-trace.")
    }
    guard tracing != .malloc || (events.isEmpty && counters.isEmpty && !isPerCPU) else {
      throw Failure("a malloc trace takes no --event, --counters or --per-cpu.", "Record those apart.")
    }
    guard tracing == .none || events.allSatisfy({ $0 == Series.cpuClockName }) else {
      throw Failure("a trace cannot also sample --event \(events[0]).", "Read it with --counters, or record it apart.")
    }
    // Where the timer is all that samples, a rate is its interval.
    guard let rate, counters.isEmpty, events.allSatisfy({ $0 == Series.cpuClockName }) else { return }
    guard rate.period == nil || !events.isEmpty else {
      throw Failure("--period needs an event to count.", "Give --event NAME, or set the timer with --interval.")
    }
    (interval, self.rate) = (Nanoseconds(rate.period ?? 1_000_000_000 / (rate.frequency ?? 1)), nil)
  }

  package static let attachedDuration = Nanoseconds.seconds(30)
  /// A perf record's size is 16 bits, and the copy must be a multiple of 8.
  package static let largestStackCopy = 65_528
}

/// What is recorded exactly, and not by sampling.
package enum Tracing: String, CaseIterable, Sendable {
  case none
  /// Context switches, beside the timer's samples.
  case threadStates = "thread-states"
  /// Context switches, system calls, faults and interrupts, with no timer.
  case system
  /// Allocations and releases, with no timer.
  case malloc
}

/// What the agent in a JVM records.
package enum JavaMeasure: String, CaseIterable, Sendable {
  case none, time, allocations, calls
}

package enum SamplingRate: Equatable, Sendable {
  /// Occurrences between samples.
  case period(Int64)
  /// Samples in each second that a thread runs; the kernel adjusts the period.
  case frequency(Int64)

  package var period: Int64? { if case .period(let period) = self { period } else { nil } }
  package var frequency: Int64? { if case .frequency(let frequency) = self { frequency } else { nil } }
}

package enum WindowLength: Equatable, Sendable, CustomStringConvertible {
  case time(Nanoseconds)
  case samples(Int)

  package var description: String {
    switch self {
    case .time(let time): time.description
    case .samples(let count): count.counting("sample")
    }
  }
}
