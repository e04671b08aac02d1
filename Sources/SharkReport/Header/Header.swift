import SharkAnalysis
import SharkModel

/// What a report says before its rows: what was recorded, how far it can be trusted, and what was done to it.
struct Header {
  var subject: String
  var details: [String] = []
  /// Nil for a report that is not about a session.
  var quality: Quality?
  /// What the series' events are called.
  var noun = "sample"
  /// That of the series, or plain for all the series of a trace together.
  private var kind = Series.Kind.plain
  private var isTrace = false
  private var runs: [Run] = []
  /// What the samples of an event stand for, in words.
  private var occurrences: String?
  /// What makes the quality poor, each with its remedy.
  var advice: [String] = []
  /// The scope and the mining steps.
  var selection: [String] = []

  static let ptraceNote = "sampled with ptrace"
  static let instructionsNote =
    "These are instructions, not time. They show nothing of the kernel, of waiting, or of caches."
  private static let overlapNote =
    "A call's cost includes the calls below it, so these overlap. The amounts are exact, but the percentages are of their sum, and not of the run."

  init(subject: String) { self.subject = subject }

  /// With `coversAll`, the quality of a trace is that of all its series.
  init(
    _ session: Session, series: Series, column: WeightColumn = .count, notices: [String], coversAll: Bool = false,
    steps: [MiningStep] = []
  ) {
    runs = session.runs
    let subjects = session.runs.map(\.subject)
    subject =
      subjects.count == 1 ? subjects[0] : "\(subjects.count) runs of \(Set(subjects).sorted().joined(separator: ", "))"
    let configs = Set(
      session.runs.map {
        $0.configName.isEmpty ? "imported" + ($0.settings[Run.importedFrom].map { " from " + $0 } ?? "") : $0.configName
      }
    ).sorted()
    let date = session.runs.first?.date.map { $0.isoDate.dropLast(4).replacing("T", with: " ") + " UTC" }
    let sampler = session.usesPtrace ? Self.ptraceNote : ""
    details = [configs.joined(separator: ", "), sampler, date.map(String.init) ?? ""].filter { !$0.isEmpty }
    let isWholeTrace = coversAll && session[.running] != nil
    let quality = isWholeTrace ? Quality(ofTrace: session) : Quality(of: series, in: session)
    self.quality = quality
    kind = isWholeTrace ? .plain : series.kind
    noun = isWholeTrace ? "event" : series.noun
    isTrace = series.traceKind != nil
    if let column = series.eventsColumn, let events = quality.sampledEvents {
      occurrences = "\(column.unit.describe(events)) \(series.name)"
    }
    if let bytes = quality.allocatedBytes {
      let isSampled = series.kind != .mappings && session.runs.contains(where: \.samplesAllocations)
      occurrences = WeightUnit.bytes.describe(bytes) + (isSampled ? " (estimates from samples)" : "")
    }
    if series.countsInstructions(in: column) { selection.append(Self.instructionsNote) }
    details += session.runs.count == 1 && !session.runs[0].label.isEmpty ? [session.runs[0].label] : []
    advice =
      notices + session.runs.flatMap(\.marks).prefix(3).map(\.advice)
      + Remedies.all(for: quality, series: series, in: session, steps: steps)
  }

  init(_ profile: Profile, notices: [String], coversAll: Bool = false) {
    let whole = profile.session.series(named: profile.series.name) ?? profile.series
    self.init(
      profile.session, series: whole, column: profile.column, notices: notices, coversAll: coversAll,
      steps: profile.query.steps)
    func part(_ weight: Int64) -> String {
      "\(profile.column.describe(weight, noun: noun)), \(share(weight, of: profile.sessionWeight).percentage)"
    }
    let isOfOtherEvent = kind == .instructions && !whole.countsInstructions(in: profile.column)
    if kind == .calls && profile.column != .count && runs.contains(where: \.isFromCallgrind) {
      advice.append(Self.overlapNote)
    }
    if isOfOtherEvent || [.liveBytes, .peakBytes, .temporary].contains(profile.column) {
      details.append("\(profile.column.name): \(profile.column.unit.describe(profile.sessionWeight))")
    }
    if case (let count, let bytes) = profile.blocksSetAside, count > 0 {
      selection.append(
        "Set aside: \(WeightUnit.bytes.describe(bytes)) in \(count.counting("block")) that libc and libstdc++ keep until exit. "
          + "--runtime-buffers shows them.")
    }
    if runs.contains(where: \.isImported),
      case let others = profile.session.series.map(\.name).filter({ $0 != whole.name }), !others.isEmpty
    {
      selection.append("Series: \(whole.name). --series chooses another: \(others.joined(separator: ", "))")
    }
    if isTrace && !coversAll && profile.query.series == nil && whole.name != profile.session.mainSeries.name {
      details.append(whole.name)
    }
    if profile.query.series != nil && whole.name == TraceSeries.running.rawValue {
      selection.append("A run has only the stack at which it ended. For where CPU time goes, record a time profile.")
    }
    if let stall = runs.first?.stall, profile.query.scope.from == stall.start, profile.query.scope.to == stall.end {
      let isEmpty = profile.events.isEmpty && whole.timerPeriod != nil
      let waits =
        isEmpty ? " The thread did not run then; to see its waits, record with --config all-thread-states." : ""
      advice.replace(
        [stall.advice], with: ["\(stall.summary) This report is of that stall; --from 0 shows the whole file." + waits])
    }
    let scope = profile.query.scope.parts
    if !scope.isEmpty {
      let size = coversAll && isTrace ? "" : " (\(part(profile.scopeWeight)) of the session)"
      selection.append("Scope: \(scope.joined(separator: ", "))\(size)")
    }
    if let signposts = profile.selector.signposts {
      selection[selection.count - 1] += ", in \(signposts.count.counting("interval"))"
      if signposts.overlappingCount > 0 {
        advice.append(
          "\(signposts.overlappingCount.grouped) of the intervals overlap another of their name on the same thread, so some of this work may be another's."
        )
      }
    }
    advice += [Remedies.waitsInIntervals(of: profile)].compactMap { $0 }
    guard !profile.steps.isEmpty else { return }
    if profile.query.areStepsImplied {
      selection.append(
        "Steps: --charge-interpreter, by default for Python; --charge-interpreter=false shows every frame")
      return
    }
    if coversAll && isTrace {
      selection.append("Steps: " + profile.steps.map(\.step.commandLine).joined(separator: ", "))
      return
    }
    let steps = profile.steps.map {
      "\($0.step.commandLine) (dropped \($0.droppedWeight == 0 ? "nothing" : part($0.droppedWeight)))"
    }
    selection.append("Steps: \(steps.joined(separator: ", ")); left \(part(profile.total))")
  }

  var title: String { ([subject] + details).joined(separator: " · ") }

  /// The figures of the quality line.
  private var qualityParts: [String] {
    guard let quality else { return [] }
    if isTrace { return traceParts(of: quality) }
    if kind == .counters { return [quality.samples.counting(noun)] }
    var parts = [
      quality.samples.counting(noun)
        + (quality.sampledTime.map { ", \($0) CPU" } ?? occurrences.map { ", " + $0 } ?? "")
    ]
    if quality.samples > 0 {
      func percentage(_ count: Int64) -> String { share(count, of: quality.samples).percentage }
      if (quality.isSampled && runs.allSatisfy(\.knowsRoots)) || quality.whole < quality.samples {
        parts.append("\(percentage(quality.whole)) whole stacks" + kindsOfWhole(quality, of: quality.samples))
      }
      parts.append("\(percentage(quality.samples - quality.unnamed - quality.withoutStack)) named")
      parts += pythonPart(of: quality)
    }
    if (quality.isSampled || kind == .calls) && runs.allSatisfy(\.knowsLosses) || quality.lost > 0 {
      parts.append("\(quality.lost.grouped) lost")
    }
    parts += incompleteMark(of: quality)
    if quality.isSampled && kind != .mappings && !runs.allSatisfy({ $0.isImported || $0.java == .allocations }) {
      let whole = quality.allocatedBytes == nil ? "" : " of the memory's growth"
      parts.append(quality.unseenShare.map { "\(($0 * 100).fixed(0))%\(whole) unseen" } ?? "unseen share unknown")
    }
    return parts
  }

  private func traceParts(of quality: Quality) -> [String] {
    var parts = [quality.samples.counting(noun)]
    let stacks = quality.samples - quality.withoutStack
    if quality.samples > 0 && kind != .trace(.signposts) {
      parts.append("\(share(stacks, of: quality.samples).percentage) with a stack")
    }
    if stacks > 0 {
      parts.append("\(share(quality.whole, of: stacks).percentage) of those whole" + kindsOfWhole(quality, of: stacks))
      parts.append("\(share(stacks - quality.unnamed, of: stacks).percentage) named")
      parts += pythonPart(of: quality)
    }
    let lost = kind == .trace(.signposts) ? quality.ledger[.lostSignposts] : quality.lost
    return parts + ["\(lost.grouped) lost"] + incompleteMark(of: quality)
  }

  /// The whole stacks that are less than that says.
  private func kindsOfWhole(_ quality: Quality, of total: Int64) -> String {
    var kinds = [(quality.joined, "joined"), (quality.async, "async")].filter { $0.0 > 0 }.map {
      "\(share($0.0, of: total).percentage) \($0.1)"
    }
    if quality.inTasks > 0 && runs.contains(where: { $0.swiftReading == .checked }) {
      kinds.append("tasks by checked reads")
    }
    return kinds.isEmpty ? "" : " (\(kinds.joined(separator: ", ")))"
  }

  private var hasCheckedReads: Bool { runs.contains { $0.pythonReading == .checked } }

  private func pythonPart(of quality: Quality) -> [String] {
    guard let unknown = quality.pythonUnknownShare else { return [] }
    return ["\(unknown.percentage) Python frames unknown" + (hasCheckedReads ? " (the rest by checked reads)" : "")]
  }

  /// Beside a count of lost events, it would be easy to miss that something with no count is missing.
  private func incompleteMark(of quality: Quality) -> [String] {
    let gaps = quality.ledger.gaps(withSignposts: false)
    return gaps.contains { $0 != .lostSamples && $0 != .lostEvents } ? ["incomplete"] : []
  }

  /// The quality line, broken between its figures where it is too long.
  func qualityLines(width: Int) -> [String] {
    qualityParts.reduce(into: []) { lines, part in
      if let last = lines.last, last.columns + 3 + part.columns <= width {
        lines[lines.count - 1] += " · " + part
      } else {
        lines.append(part)
      }
    }
  }

  /// The lines that it takes as text.
  func height(at width: Int) -> Int {
    1
      + (qualityLines(width: width - 2) + advice + selection).reduce(0) {
        $0 + TextLayout.wrap($1.printable, to: width - 2).count
      }
  }

  var qualityValue: Value {
    guard let quality else { return .null }
    let anomalies = quality.ledger.counts.map { ($0.key.name.replacing(" ", with: "_"), Value.integer($0.value)) }
      .sorted {
        $0.0 < $1.0
      }
    return .object([
      ("samples", .integer(quality.samples)), ("whole", .integer(quality.whole)), ("joined", .integer(quality.joined)),
      ("truncated", .integer(quality.truncated)), ("async", .integer(quality.async)),
      ("tasks", .integer(quality.inTasks)),
      ("async_causes", .object(AsyncAdvice.counts(in: runs).map { ($0.cause.rawValue.fieldName, .integer($0.count)) })),
      ("python", .integer(quality.python)), ("python_unknown", .integer(quality.pythonUnknown)),
      ("python_checked", .integer(hasCheckedReads ? quality.python : 0)),
      ("no_stack", .integer(quality.withoutStack)),
      ("named", .integer(quality.samples - quality.unnamed - quality.withoutStack)),
      ("unnamed", .integer(quality.unnamed)),
      ("lost", .integer(quality.lost)), ("sampled_time", Value(quality.sampledTime)),
      ("accounted_time", Value(quality.accountedTime)),
      ("unseen_time", Value(quality.unseenTime)), ("unseen", quality.unseenShare.map(Value.number) ?? .null),
      ("complete", .boolean(quality.ledger.gaps(withSignposts: true).isEmpty)),
      ("anomalies", .object(anomalies)), ("warnings", Value(advice)),
    ])
  }
}

extension Series {
  /// A file of callgrind's may count other events beside its instructions.
  func countsInstructions(in column: WeightColumn) -> Bool { kind == .instructions && column == .count }
}

extension Profile {
  var countsInstructions: Bool { series.countsInstructions(in: column) }
}

extension Mark {
  /// What a trigger found, and the flags that show it.
  var advice: String {
    let flags =
      (tid.map { "--thread \($0) " } ?? "") + "--from \(start.count / 1_000_000)ms --to \(end.count / 1_000_000 + 1)ms"
    return "\(summary) See it with: \(flags)"
  }

  fileprivate var summary: String { "\(name.sentenceCased) of \(end - start): \(detail)." }
}
