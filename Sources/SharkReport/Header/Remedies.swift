import SharkAnalysis
import SharkModel

/// What makes a recording's quality poor, and what to do about it. Each remedy is one function in `rules`.
struct Remedies {
  private let quality: Quality
  private let series: Series
  private let session: Session
  private let steps: [MiningStep]

  static func all(for quality: Quality, series: Series, in session: Session, steps: [MiningStep]) -> [String] {
    let remedies = Remedies(quality: quality, series: series, session: session, steps: steps)
    let rules = [
      remedies.crash, remedies.fewSamples, remedies.losses, remedies.otherAnomalies, remedies.unseen,
      remedies.truncated,
      remedies.unnamed, remedies.unknownPythonFrames, remedies.missingStacks,
      { AsyncAdvice.advice(for: quality, series: series, in: session) },
      { series.kind == .mappings ? nil : HeapAdvice.advice(for: quality, in: session) },
      { JITAdvice.advice(for: quality, series: series, in: session) },
      { GoAdvice.advice(onWaitsIn: series, of: session) },
    ]
    let warnings = Set(session.runs.flatMap(\.allWarnings)).sorted()
    let more = warnings.count > 3 ? ["\((warnings.count - 2).grouped) more warnings are in 'shark info'."] : []
    let found: [String?] = rules.map { $0() } + [Runtime.advice(for: quality, series: series, in: session)]
    let shown = Array(warnings.prefix(more.isEmpty ? 3 : 2))
    return found.compactMap { $0 } + shown + more
  }

  /// Slow intervals are often slow because they wait, of which a time profile shows nothing.
  static func waitsInIntervals(of profile: Profile) -> String? {
    var others = profile.query.scope
    others.during = []
    others.slowerThan = nil
    guard let length = profile.selector.signposts?.length, others.parts.isEmpty, profile.column == .time,
      let period = profile.series.timerPeriod, length.count / 20 > period.count,
      profile.scopeWeight < length.count / 2
    else { return nil }
    return
      "The samples cover only \(share(profile.scopeWeight, of: length.count).percentage) of these intervals' \(length). To see their waits too, record with --config all-thread-states."
  }

  private var isRecorded: Bool {
    (quality.isSampled || series.traceKind != nil) && !session.runs.allSatisfy(\.isImported)
  }

  private func part(_ count: Int64) -> Double { share(count, of: quality.samples) }

  private func crash() -> String? {
    session.runs.first(where: \.hasCrashed).map {
      "The command crashed, with status \($0.exitStatus ?? 0), so this is not a whole run."
    }
  }

  private func fewSamples() -> String? {
    guard isRecorded else { return nil }
    if series.isOverflows && series.period != .everyEvent && quality.samples < 30 && quality.countedEvents != 0 {
      return "So few samples give only a rough picture. Record for longer, or with a shorter --period."
    }
    if series.isOverflows && quality.samples == 0 {
      return "No samples: \(series.name) did not occur in what was recorded."
    }
    guard quality.sampledTime != nil, quality.samples < 30 else { return nil }
    if quality.samples > 0 {
      return "So few samples give only a rough picture. Record for longer, or sample faster with --interval 100us."
    }
    return Report.adviceForNoSamples(in: session.runs)
  }

  private func losses() -> String? {
    let lost = quality.lost - quality.ledger[.skippedPeriods]
    guard lost > 0 else { return nil }
    if !isRecorded {
      return "\(lost.counting("sample")) had been lost when this was recorded. perf's -m gives it larger rings."
    }
    if series.isCalls {
      return
        "The recorder stopped reading, and \(lost.counting("entry or exit", "entries and exits")) could not be recorded. Counts are too low, and callers may be wrong."
    }
    if series.isAllocations {
      return
        "\(lost.counting("event")) of the allocator could not be recorded. Counts are too low, and a block whose release was lost shows as live."
    }
    if case let count = quality.ledger[.lostEvents], count > 0 {
      let gaps = session.runs.flatMap(\.marks).count { $0.name == Mark.gapName }
      return "The recorder fell behind, and the kernel dropped \(count.counting("event")) in \(gaps.counting("gap")), "
        + "which 'shark info' lists. Counts are too low, and no event is paired across a gap."
    }
    if session.runs.contains(where: { $0.java == .time }) {
      return
        "\(lost.counting("sample")) could not be taken: stacks took longer to walk than the interval allows, or the recorder fell behind. Choose a longer --interval."
    }
    let hasSmallRings = session.runs.contains(where: \.excludesKernel) && !session.usesPtrace
    let fix = hasSmallRings ? ", or allow larger rings with 'ulimit -l' or sudo" : ""
    return
      "The recorder fell behind and lost \(lost.counting("sample")). Choose a longer \(session.series.contains(where: \.isOverflows) ? "--period" : "--interval")\(fix)."
  }

  private func otherAnomalies() -> String? {
    let unwalked = "that is \(part(quality.ledger[.unwalkedStacks]).percentage), under [not walked: …]"
    let found = quality.ledger.counts.filter { $0.key != .lostSamples && $0.key != .lostEvents }.map { kind, count in
      let effect = kind == .unwalkedStacks ? unwalked : kind.effect
      return "\(kind.name.sentenceCased): \(count.grouped)\(effect.map { "; " + $0 } ?? "")."
    }
    return found.isEmpty ? nil : found.sorted().joined(separator: " ")
  }

  private func unseen() -> String? {
    if series.isOverflows, let unseen = quality.unseenShare, unseen >= 0.1, quality.lost == 0, quality.samples >= 30 {
      let start = "\((unseen * 100).fixed(0))% of the \(series.name) have no samples: "
      let unseenPeriods = Double(quality.samples) * unseen / (1 - unseen)
      return unseenPeriods <= Double(session.threads.count * (session.cpuCount ?? 1))
        ? start + "each thread leaves part of a period over on each CPU. Choose a shorter --period."
        : start + "the CPU or the kernel could not sample that often. Choose a longer --period."
    }
    guard let unseenShare = quality.unseenShare, let unseen = quality.unseenTime,
      let period = series.timerPeriod?.count,
      unseenShare >= 0.1,
      unseen.count / 10 > period, unseen > .milliseconds(5), quality.lost < unseen.count / max(1, period) / 2
    else { return nil }
    let start = "\((unseenShare * 100).fixed(0))% of the CPU time (\(unseen)) has no samples"
    if session.usesPtrace { return "\(start): \(blindSpot(ofPtraceFor: unseen))" }
    let hidden = session.runs.filter(\.excludesKernel)
    // Each thread leaves half a period unsampled, on average, on each CPU that it ran on.
    let tails = Double(session.threads.count) * Double(period) / 2
    let inKernel = hidden.reduce(0.0) { $0 + Double(($1.systemTime ?? unseen).count) }
    var causes: [String] = []
    if inKernel > Double(unseen.count) / 4 {
      causes.append("time in the kernel is not sampled without root, so record with sudo")
    }
    if tails > Double(unseen.count) / 4 {
      causes.append(
        "short-lived processes and threads are undersampled, so record with "
          + (session.runs.contains { $0.java != .none } ? "" : "--per-cpu or ") + "a shorter --interval")
    }
    if causes.isEmpty {
      return "\(start), for no cause that Shark can see. Timers may have been held up, as by a virtual machine's host."
    }
    return "\(start): \(causes.joined(separator: "; "))."
  }

  private func blindSpot(ofPtraceFor unseen: Nanoseconds) -> String {
    if quality.ledger[.unfollowedTasks] > 0 { return "some or all of it is of the tasks that were not followed." }
    if session.runs.contains(where: \.wasBlinded) {
      return "the ptrace sampler was waiting for a CPU. Leave one free."
    }
    // Each process takes a millisecond or more to start and to end.
    let isOfProcesses =
      session.processes.count > 1 && Nanoseconds.milliseconds(8 * Int64(session.processes.count)) > unseen
    let missed =
      isOfProcesses
      ? "a process's exit, and its time between fork and exec"
      : session.threads.count > 256
        ? "some of the work of threads that seldom run, where there are so many"
        : "the exit of a process, and some of the work that comes in bursts of under 0.1 ms"
    return "ptrace misses \(missed). Perf events see that; 'shark doctor' says how to allow them."
  }

  private func truncated() -> String? {
    let isMany = part(quality.truncated) > 0.05 || (part(quality.truncated) > 0.01 && quality.truncated >= 10)
    guard isRecorded || series.kind == .instructions, isMany else { return nil }
    let explanation = TruncationAdvice(series: series, session: session).explanation
    return "\(part(quality.truncated).percentage) of the stacks start with [truncated]: \(explanation)"
  }

  private func unknownPythonFrames() -> String? {
    guard let unknown = quality.pythonUnknownShare, unknown > 0.05, quality.pythonUnknown >= 10 else { return nil }
    let readings = Set(session.runs.compactMap(\.pythonReading))
    let unread = "the chain was deeper than Shark reads, or was another interpreter's or greenlet's"
    let cause =
      if readings.contains(.checked) && series.isOverflows {
        "without root, only the timer's samples and blocked threads have theirs read. Record with sudo."
      } else if readings.contains(.checked) {
        "without root, Shark must preempt a thread right after its sample, which often fails on a busy machine and "
          + "before Linux 6.12. Shares may be skewed; record with sudo."
      } else if readings.contains(.stopped) {
        "they came before the recorder had found the interpreter, or \(unread)."
      } else if readings.contains(.agent) {
        "the interpreter was loaded with dlopen, or \(unread)."
      } else {
        "they came before the recorder had found the interpreter, or faster than it took them; or \(unread)."
      }
    return "\(unknown.percentage) of the Python stacks are under \(Function.unknownPythonFrames.name): \(cause)"
  }

  private func missingStacks() -> String? {
    guard let kind = series.traceKind, kind != .signposts else { return nil }
    if session.runs.contains(where: \.excludesKernel) {
      let cause =
        session.usesPtrace
        ? "ptrace sees none for a thread that it may not stop, for a preempted one, or for a wait that ends before it is read; among hundreds of threads, that can take seconds."
        : "Without root, Shark sees none for time in the kernel, for a wait for a CPU, or for a wait too short to read; record with sudo."
      return quality.timeWithoutStack < 0.1 || kind == .running
        ? nil : "\(quality.timeWithoutStack.percentage) of this time shows as [no stack]. \(cause)"
    }
    guard part(quality.withoutStack) > 0.1, quality.withoutStack > 1000 else { return nil }
    return
      "\(part(quality.withoutStack).percentage) of the events show as [no stack]. In a burst, stacks can outrun the recorder, and in a flood --stack-rate limits them\(quality.lost > 0 ? "" : "; counts and times are still exact")."
  }

  private func unnamed() -> String? {
    var files = quality.unnamedLibraries.filter { $0.library?.kind == .executable || $0.library?.kind == .shared }
    if steps.contains(.chargeInterpreter) {
      files.removeAll { PythonInterpreter.isInterpreter(fileName: $0.library?.name ?? "") }
    }
    let count = files.reduce(0) { $0 + $1.samples }
    // A trace's first few events are in the loader's entry point, which has no name.
    guard isRecorded, part(count) > 0.02, series.traceKind == nil || count > 20 else { return nil }
    let listed = files.prefix(3).map { "\($0.library?.name ?? "") (\(part($0.samples).percentage))" }.joined(
      separator: ", ")
    let finding = "No symbols for \(listed)\(files.count > 3 ? " and \(files.count - 3) more" : "")."
    // Where most were never opened, the ledger has the cause.
    if quality.ledger[.unreadImages] * 2 > files.count && files.count > 3 { return finding }
    return
      "\(finding) Install the debug package (NAME-dbgsym or NAME-debuginfo), "
      + "set DEBUGINFOD_URLS, or find an unstripped build; then run 'shark symbolicate', with --symbols DIR for a build of your own."
  }
}

extension Report {
  package static func adviceForNoSamples(in runs: [Run]) -> String {
    if runs.contains(where: { $0.settings["trace"] == Tracing.malloc.rawValue }) {
      let isWhole = runs.allSatisfy { $0.ledger.gaps(withSignposts: false).isEmpty }
      return isWhole ? HeapAdvice.noAllocations : "No allocations were seen in the part that was traced."
    }
    if runs.contains(where: { $0.java == .allocations }) {
      return "No samples: the JVM allocated too little in this stretch. Choose a smaller --sample-bytes."
    }
    if let events = runs.compactMap({ $0.settings["event"] }).first(where: { !$0.contains(Series.cpuClockName) }) {
      return "No samples: \(events) did not occur, or not for a whole period."
    }
    if runs.contains(where: { $0.settings["paused"] != nil || $0.settings["window"] != nil }) {
      return
        "No samples: the recording was paused, or the target was idle in this stretch. A time profile sees only threads that run."
    }
    if runs.contains(where: { $0.settings["delay"] != nil }) {
      return "No samples: the recording ended during --delay, or the target was idle after it."
    }
    return runs.contains { !$0.command.isEmpty }
      ? "No samples: the command ended before the first one was due. Give it more work, or sample faster with --interval 100us."
      : "No samples: the target was idle. A time profile sees only threads that run; record while it is busy."
  }
}
