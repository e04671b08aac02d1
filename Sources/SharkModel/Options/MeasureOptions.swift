/// The flags that say what to measure, as they were given.
package struct MeasureOptions: Equatable, Sendable {
  /// Whether to run nothing, and apply the rules of advice to the code.
  package var isStatic = false
  /// Whether to run the command under valgrind, and count its instructions.
  package var countsInstructions = false
  package var tracing = Tracing.none
  package var java = JavaMeasure.none
  /// What to take stacks on; with none, the timer.
  package var events: [String] = []
  /// Nil leaves it to the kind of event.
  package var rate: SamplingRate?
  /// The stacks a second that a trace takes of each kind of event under a flood.
  package var stackRate = 2000
  /// A trace of allocations keeps about one for each this many bytes; nil keeps all.
  package var sampleBytes: Int64?
  /// Whether a malloc trace also has what Python's own allocator hands out.
  package var tracesPythonObjects = false
  /// The classes and packages of a Java call trace.
  package var includedClasses: [String] = []
  /// The functions, USDT probes and tracepoints that become signposts.
  package var probes: [String] = []
  package var sampling = SamplingOptions()

  private static let javaSampleBytes: Int64 = 128 << 10

  /// Whether events were named, and the timer is not among them.
  package var replacesTimer: Bool { !events.isEmpty && !events.contains(Series.cpuClockName) }
  private var hasOnlyTimer: Bool { events.allSatisfy { $0 == Series.cpuClockName } }

  /// Whether it needs a sampler, or perf events of any kind.
  package var needsSampler: Bool {
    !isStatic && !countsInstructions && tracing != .malloc && (java == .none || java == .time)
  }

  /// What the ptrace sampler cannot record of this, in the user's words; nil where it can record it all.
  package var needOfPerfEvents: String? {
    if tracing == .system { return "a system trace" }
    if let event = events.first(where: { $0 != Series.cpuClockName }) { return "--event \(event)" }
    if !sampling.counters.isEmpty { return "--counters" }
    if !probes.isEmpty { return "--probe" }
    if sampling.isPerCPU == true { return "--per-cpu" }
    return sampling.auditBytes == nil ? nil : "--audit-joins"
  }

  func settled(isLaunched: Bool) throws(Failure) -> Measure {
    if sampling.sampler == .ptrace, let need = needOfPerfEvents {
      throw Failure(
        "--sampler ptrace gives time profiles and thread states, and \(need) needs perf events.",
        "Leave one of them out.")
    }
    try checkJava(isLaunched: isLaunched)
    guard sampleBytes == nil || tracing == .malloc || java == .allocations else {
      throw Failure("--sample-bytes is for a trace of allocations.", "Add --config malloc-trace or java-alloc-trace.")
    }
    guard !tracesPythonObjects || tracing == .malloc else {
      throw Failure("--python-objects is for a malloc trace.", "Use --config python-alloc-trace.")
    }
    guard !tracesPythonObjects || isLaunched else {
      throw Failure(
        "Python's objects can be traced only in a command that Shark launches.",
        "For a running process, --config malloc-trace sees its larger blocks.")
    }
    switch (java, tracing) {
    case (.time, _): return .javaTime(try kernelPlan(.samples(events: [], rate: rate)))
    case (.allocations, _): return .javaAllocations(sampleBytes: sampleBytes ?? Self.javaSampleBytes)
    case (.calls, _): return .javaCalls(classes: includedClasses)
    case (.none, .none): return .kernel(try kernelPlan(.samples(events: events, rate: rate)))
    case (.none, .threadStates): return .kernel(try kernelPlan(.threadStates(stackRate: stackRate)))
    case (.none, .system): return .kernel(try kernelPlan(.systemTrace(stackRate: stackRate)))
    case (.none, .malloc):
      guard events.isEmpty, sampling.counters.isEmpty, sampling.isPerCPU != true else {
        throw Failure("a malloc trace takes no --event, --counters or --per-cpu.", "Record those apart.")
      }
      return .allocations(
        HeapPlan(
          sampleBytes: sampleBytes, readsRuntimeFrames: sampling.readsRuntimeFrames,
          tracesPythonObjects: tracesPythonObjects))
    }
  }

  private func checkJava(isLaunched: Bool) throws(Failure) {
    if java == .calls && includedClasses.isEmpty {
      throw Failure(
        "a Java call trace needs to know which classes to trace.", "Name them, or their package: --include com.example")
    }
    if java != .calls && !includedClasses.isEmpty {
      throw Failure("--include is for a Java call trace.", "Add --config java-call-trace.")
    }
    if java == .calls && !isLaunched {
      throw Failure(
        "a Java call trace works only on a command that Shark launches, since it changes classes as they load.",
        "For a running JVM, use --config java-time-profile.")
    }
    let hasStrayCounters = java != .time && !sampling.counters.isEmpty
    if java != .none && (tracing != .none || !events.isEmpty || sampling.isPerCPU == true || hasStrayCounters) {
      throw Failure(
        "this Java config takes no --trace, --event\(java == .time ? "" : ", --counters") or --per-cpu.",
        "Record those apart.")
    }
  }

  private func kernelPlan(_ kind: KernelPlan.Kind) throws(Failure) -> KernelPlan {
    guard tracing == .none || hasOnlyTimer else {
      throw Failure("a trace cannot also sample --event \(events[0]).", "Read it with --counters, or record it apart.")
    }
    guard let rate, sampling.counters.isEmpty, hasOnlyTimer else { return KernelPlan(kind, sampling) }
    // The timer is all that samples, so the rate is its interval.
    var sampling = sampling
    switch rate {
    case .period where events.isEmpty:
      throw Failure("--period needs an event to count.", "Give --event NAME, or set the timer with --interval.")
    case .period(let period): sampling.interval = Nanoseconds(period)
    case .frequency(let frequency): sampling.interval = Nanoseconds(Nanoseconds.seconds(1).count / frequency)
    }
    return KernelPlan(tracing == .none ? .samples(events: events, rate: nil) : kind, sampling)
  }
}

/// What applies to every recording by the kernel's events.
package struct SamplingOptions: Equatable, Sendable {
  /// Nil is `auto`. It stands for perf events, unless a recording finds them denied and sets it.
  package var sampler: Sampler?
  private var chosenInterval: Nanoseconds?
  /// Whether to shift the interval by a random amount under 1%, so that it cannot lock step with the program.
  package var fuzz = true
  /// What to read at every interval.
  package var counters: [String] = []
  /// The most user stack that a sample copies.
  package var stackBytes = SamplingOptions.largestStackCopy
  /// Whether to sample with one timer a CPU, filtered to the target. Nil leaves it to the size of the machine.
  package var isPerCPU: Bool?
  /// Whether to read Python's frames and Swift's awaiting callers.
  package var readsRuntimeFrames = true
  /// Also joins copies cut to this size, to measure joins against the truth.
  package var auditBytes: Int?

  /// A perf record's size is 16 bits, and the copy must be a multiple of 8.
  package static let largestStackCopy = 65_528

  package init() {}

  /// CPU time between the timer's samples, and wall time between the readings of counters.
  package var interval: Nanoseconds {
    get { chosenInterval ?? (sampler ?? .perf).usualInterval }
    set { chosenInterval = newValue }
  }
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
