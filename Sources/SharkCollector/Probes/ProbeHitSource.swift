import SharkConvert
import SharkModel
import SharkPerf
import SharkSystem

/// The signposts of `--probe`. It works beside any other source, with events and rings of its own.
final class ProbeHitSource: EventSource {
  /// With no load, a ring may have dropped records from here on, or has room again.
  private typealias Turn = (time: Nanoseconds, load: RingLoad?, index: Int)

  let nextDeadline = Nanoseconds.never
  private let plan: ProbePlan
  private let context: RecordingContext
  private let signposts: SignpostSource
  private var definition: UprobeDefinition?
  private let events: ProbeEvents
  private let drain: Drain
  private var duplicates: DuplicateFilter?
  private var pending: ArraySlice<Turn> = []
  private var horizon = Nanoseconds.zero
  private var lostCount: Int64 = 0
  private var malformedCount: Int64 = 0
  private var marked: Set<String> = []
  private var heat = ProbeHeat()

  /// The other sources wait for its horizon.
  private static let longestWait = Nanoseconds.milliseconds(10)
  /// Negative numbers below this are the kernel's addresses, which are never stored.
  private static let lowestNumber: Int64 = -1 << 24

  private var calls: ProbedCalls { signposts.writer.calls }

  init(_ plan: ProbePlan, context: RecordingContext, signposts: SignpostSource, hasTrigger: Bool) throws(Failure) {
    self.plan = plan
    self.context = context
    self.signposts = signposts
    definition = plan.callSites.isEmpty && plan.staticSites.isEmpty ? nil : try UprobeDefinition(plan)
    let uprobes = definition?.tracepoint
    let events = try ProbeEvents(
      plan.kernelSites.map(\.tracepoint) + [uprobes].compactMap { $0 }, uprobes: uprobes, on: context.target.scope,
      fromExec: context.startsAtOnce)
    self.events = events
    drain = try startingThreads { () throws(SystemError) in
      try Drain(rings: events.rings, limiter: nil, pace: Drain.Pace(longestWait: Self.longestWait))
    }
    duplicates = context.target.scope.isAttached ? DuplicateFilter() : nil
    calls.setFunctions(plan.functions)
    calls.keepsEnded = hasTrigger
  }

  deinit { close() }

  var descriptors: [FileDescriptor] { [drain.harvests.descriptor] }

  func setOn(_ isOn: Bool) throws(Failure) {
    if !isOn { pending.append((.now, nil, 0)) }
    try events.setOn(isOn)
  }

  func receive() -> Nanoseconds {
    let harvests = drain.take()
    guard let latest = harvests.last?.horizon else { return horizon }
    horizon = latest
    var turns = Array(pending)
    for load in harvests.flatMap(\.loads) {
      for (index, entry) in load.records.entries.enumerated() { turns.append((entry.time, load, index)) }
      if let end = load.fullUntil { turns += [(load.latest, nil, 0), (end, nil, 0)] }
    }
    pending = turns.sorted { $0.time < $1.time }[...]
    return horizon
  }

  var nextTime: Nanoseconds { pending.first?.time ?? .never }

  func deliver(upTo end: Nanoseconds) throws(Failure) {
    while let (time, load, index) = pending.first, time <= end {
      pending.removeFirst()
      if let load { try handle(load.records[index]) } else { abandonIntervals(at: time) }
      for (function, task, times) in calls.takeEnded() {
        try signposts.didEndInterval(plan.functions[function], task, times)
      }
    }
    if nextTime > horizon { drain.noteHandled(upTo: horizon) }
  }

  private func abandonIntervals(at time: Nanoseconds) {
    calls.abandonAll(at: time)
    for pid in marked.isEmpty ? [] : context.pipeline.tasks.livePIDs { signposts.writer.abandonIntervals(of: pid) }
  }

  private func handle(_ record: PerfRecord?) throws(Failure) {
    guard let record else {
      malformedCount += 1
      return
    }
    switch record.body {
    case .lost(let count): lostCount += count
    case .task(.fork(let task, _)) where task.pid == task.tid: events.noteFork(of: task.pid)
    case .task(.exec(let task, _)): calls.end(pid: task.pid, tid: nil, at: record.time)
    case .task(.exit(let task)):
      calls.end(pid: task.pid, tid: task.tid, at: record.time)
      duplicates?.forget(task.tid)
      if task.pid == task.tid { events.noteEnd(of: task.pid) }
    case .sample(let sample):
      guard let kind = events.kind(of: record), duplicates?.accepts(record, kind: kind) != false else { return }
      guard kind >= plan.kernelSites.count else {
        return try add(signpost(of: plan.kernelSites[kind], in: sample.raw), of: record)
      }
      guard let (index, hit) = definition?.decode(sample.raw), let site = definition?.sites[index] else {
        malformedCount += 1
        return
      }
      heat.noteHit(at: record.time)
      switch site {
      case .call(let call):
        let entry = context.pipeline.tasks.entry(for: record.task, at: record.time)
        calls.add(hit, at: call, by: entry, cpu: record.cpu, at: record.time)
      case .mark(let own):
        let values = own.operands.enumerated().map { $1?.value(in: hit.values[$0]) ?? .unknown }
        try add(Self.signpost(own.mark, values: values), of: record)
      }
    default: break
    }
  }

  /// An interval keeps the values of its begin.
  private static func signpost(_ mark: ProbePlan.Mark, values: [Int64]) -> Signpost {
    Signpost(mark.kind, name: mark.name, identifier: 0, values: mark.kind == .end ? [] : values)
  }

  private func signpost(of site: ProbePlan.KernelSite, in raw: UnsafeRawBufferPointer) -> Signpost {
    let values = site.numbers.map { $0.value(in: raw) }.map { $0 < Self.lowestNumber ? .unknown : $0 }
    var signpost = Self.signpost(site.mark, values: values)
    guard site.mark.kind != .end else { return signpost }
    signpost.fields = site.numbers.map(\.name).joined(separator: " ")
    if context.inspector.storesArguments && !site.texts.isEmpty {
      signpost.text = site.texts.map { "\($0.name)=\($0.text(in: raw))" }.joined(separator: ", ")
    }
    return signpost
  }

  private func add(_ signpost: Signpost, of record: PerfRecord) throws(Failure) {
    marked.insert(signpost.name)
    _ = context.pipeline.tasks.entry(for: record.task, at: record.time)
    guard let start = signposts.writer.add(signpost, of: record.task, at: record.time) else { return }
    try signposts.didEndInterval(signpost.name, record.task, min(start, record.time)..<record.time)
  }

  func stop() throws(Failure) -> Nanoseconds {
    let end = Nanoseconds.now
    try events.setOn(false)
    drain.stop()
    return end
  }

  func describe(in run: inout Run) {
    run.ledger.merge(events.ledger)
    run.ledger.add(lostCount + calls.droppedCount, of: .lostSignposts)
    run.ledger.add(malformedCount, of: .malformedRecords)
    run.warnings += plan.warnings.sorted() + [heat.warning].compactMap { $0 }
    for (name, count) in zip(plan.functions, calls.jumpCounts) where count > 0 {
      run.warnings.append(
        "\(count.counting("call")) of \(name) ended with a jump to code that could not be followed, as through a function pointer. Their times end at that jump."
      )
    }
  }

  func closeBooks(in run: inout Run) throws(Failure) -> Bool {
    lostCount = max(lostCount, try events.lostCount())
    let seen = marked.union(zip(plan.functions, calls.counts).filter { $1 > 0 }.map(\.0))
    for request in plan.requests where request.names.isDisjoint(with: seen) {
      run.warnings.append("--probe \(request.text.shellQuoted) was never hit.")
    }
    return true
  }

  func close() {
    drain.stop()
    events.close()
    definition = nil
  }
}

/// Tells when uprobes are hit so often that their own cost shows in the run.
private struct ProbeHeat {
  private var count: Int64 = 0
  private var times: ClosedRange<Nanoseconds>?

  /// From this rate on, the hits take from 2 to 10% of a CPU.
  private static let hotRate = 10_000.0
  private static let fewestHits: Int64 = 2000

  mutating func noteHit(at time: Nanoseconds) {
    count += 1
    times = (times?.lowerBound ?? time)...max(time, times?.upperBound ?? time)
  }

  var warning: String? {
    guard let times, count >= Self.fewestHits,
      case let rate = share(count, of: (times.upperBound - times.lowerBound).count) * 1e9, rate >= Self.hotRate
    else { return nil }
    return
      "The probes were hit \(Int64(rate).grouped) times a second, twice or more for each call. A hit takes about 1 to 10 µs, "
      + "so they slow the program and lengthen its intervals. Probe a function that is called less often."
  }
}
