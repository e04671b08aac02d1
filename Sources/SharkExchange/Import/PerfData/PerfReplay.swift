import SharkConvert
import SharkModel
import SharkPerf
import SharkSymbols
import SharkSystem

/// Takes a file's records through the converter that a live recording uses, and makes a session of its updates.
final class PerfReplay {
  private let converter: Converter
  private let binaries: StoredBinaries
  private let search: SymbolSearch
  private let eventCount: Int
  private var namer: FrameNamer?
  private var kernel: MappedRegion?
  private var session = Session()
  private var base = (frame: 0, stack: 0)
  private var joins: [Join] = []
  private var groupCounts: [UInt64: UInt64] = [:]
  private var anomalies: [Anomaly: Int64] = [:]
  private var hasCopies = (unwound: false, unusable: false)

  init(_ file: PerfFile, search: SymbolSearch, modified: Nanoseconds?) {
    (self.search, eventCount, binaries) = (search, file.events.count, StoredBinaries(search, modified: modified))
    let series = file.events.indices.map { Series.overflows(of: "event \($0)", unit: .count, period: nil) }
    converter = Converter(
      origin: .zero, period: .zero, sampled: series, options: RecordingOptions(), inspector: NoInspector(),
      search: search)
  }

  /// `flags` are those of the record's header. It returns false for a record of an event that was described too late.
  func handle(_ record: PerfRecord, flags: UInt16, of event: Int, in file: PerfFile) -> Bool {
    // The lowest bits say whose address it is: 1 is the kernel's, and 4 and 5 a guest's. Bit 13 marks a mapping of data,
    // and a fork that perf made up for a task that was there before.
    let (mode, isMarked) = (flags & 7, flags >> 13 & 1 != 0)
    switch record.body {
    case .sample(let sample):
      guard event < eventCount else { return false }
      add(sample, of: record, event: event, isInKernel: mode == 1 || mode == 4, in: file)
    case .task(.map(_, let region)) where mode == 1: if region.path.hasPrefix("[kernel.kallsyms]") { kernel = region }
    case .task(.map(let task, let region)) where !isMarked && mode < 4:
      converter.handle(.map(task, region), at: record.time, source: binaries.source(of: region, in: task.pid, of: file))
    case .task(.fork) where isMarked || (record.time == .zero && file.events[event].hasTimes): break
    case .task(let change): converter.handle(change, at: record.time, source: nil)
    case .lost(let count):
      anomalies[.lostSamples] = min((anomalies[.lostSamples] ?? 0) + min(max(0, count), 1 << 40), Limits.totalWeight)
    case .throttle: anomalies[.throttles, default: 0] += 1
    default: break
    }
    return true
  }

  private func add(_ stored: PerfSample, of record: PerfRecord, event index: Int, isInKernel: Bool, in file: PerfFile) {
    let event = file.events[index]
    var weights = [(series: index, weight: stored.period ?? event.period ?? 1)]
    if case let counts = event.counts(in: stored), !counts.isEmpty {
      weights = counts.compactMap { id, count in
        let added = count &- (groupCounts.updateValue(count, forKey: id) ?? 0)
        return file.eventOfID[id].flatMap { $0 < eventCount && added > 0 && added < 1 << 60 ? ($0, Int64(added)) : nil }
      }
    }
    for place in weights.indices { weights[place].weight = min(weights[place].weight, Limits.totalWeight) }
    let isUnwound = event.copiesStacks && !stored.is32Bit && [.amd64, .unknown].contains(file.host.architecture)
    var (sample, record, callers) = (stored, record, Array(stored.userChain))
    if callers.isEmpty && !isInKernel { callers = [stored.address.value] }
    if event.branchesAreCalls {
      callers = callers.prefix(1) + stride(from: 0, to: stored.branches.count, by: 3).map { stored.branches[$0] &+ 1 }
    }
    if isUnwound { hasCopies.unwound = true } else if event.copiesStacks { hasCopies.unusable = true }
    record.cpu = max(-1, record.cpu)
    withUnsafePointer(to: stored.address.value) { address in
      if isInKernel && sample.kernelChain.isEmpty { sample.kernelChain = UnsafeBufferPointer(start: address, count: 1) }
      converter.add(
        stored: sample, of: record, callers: isUnwound && !stored.registers.isEmpty ? nil : callers, weights: weights)
    }
    if converter.sampleCount % 20_000 < weights.count { flush(file, isFinal: false) }
  }

  private func flush(_ file: PerfFile, isFinal: Bool) {
    let output = converter.takeOutput(after: .zero, isFinal: isFinal, endingSegment: false)
    let (update, namer) = (output.update, self.namer ?? FrameNamer(search, kernel: binaries.kernel(kernel, of: file)))
    session.describe(update)
    session.frames += update.frames
    session.stacks.nodes += update.stacks.map { $0.shifted(stacks: base.stack, labels: base.frame) }
    for case (let series, var events) in update.events {
      events.stacks = events.stacks.map { $0.shifted(by: base.stack) }
      session.series[series].events.append(contentsOf: events)
    }
    joins += update.joins.map { Join(cut: $0.cut.shifted(by: base.stack), parent: $0.parent.shifted(by: base.stack)) }
    session.names.assign(
      namer.name(output.origins, endsSegment: true).map {
        FrameName(frame: $0.frame.shifted(by: base.frame), locations: $0.locations)
      })
    if output.endsSegment { base = (session.frames.count, session.stacks.count) }
    self.namer = namer
  }

  func finish(_ file: PerfFile, unused: Set<String>) -> Session {
    flush(file, isFinal: true)
    session.apply(joins)
    let sampled = session.series.indices.filter { session.series[$0].events.count > 0 }
    let hasTimes = sampled.allSatisfy { file.events[$0].hasTimes }
    session.series = zip(
      sampled, Series.named(afterEvents: sampled.map { (file.events[$0].name, file.events[$0].period) })
    ).map { index, blank in
      var series = blank
      series.events = session.series[index].events
      if !hasTimes { series.events.times = [] }
      if series.events.cpus.allSatisfy({ $0 < 0 }) { series.events.cpus = [] }
      return series
    }
    // Only newer kernels tell an exec from a renaming.
    for id in session.threads.ids where session.threads[id].tid == session.process(of: id).pid {
      if session.threads[id].tid == 0 { session.threads[id].name = "swapper" }
      if !session.threads[id].name.isEmpty {
        session.processes[session.threads[id].process].name = session.threads[id].name
      }
    }
    (session.hosts, session.runs) = (
      [file.host], [run(of: file, events: sampled.map { file.events[$0] }, unused: unused)]
    )
    return !hasTimes
      ? session : session.dropping(before: Nanoseconds(session.series.compactMap { $0.events.times.min() }.min() ?? 0))
  }

  private func run(of file: PerfFile, events: [StoredEvent], unused: Set<String>) -> Run {
    var (run, unused) = (Run(), unused)
    (run.host, run.subject, run.anomalies) = (
      HostID(0), (file.command.prefix(1).map(\.baseName) + file.command.dropFirst()).shellCommand, anomalies
    )
    run.duration = session.series.compactMap { $0.events.times.max() }.max().map { Nanoseconds($0 + 1) }
    run.date = file.clockOffset.flatMap { (0..<Nanoseconds.never.count).contains($0) ? Nanoseconds($0) : nil }
    run.excludesKernel = events.allSatisfy(\.excludesKernel)
    run.settings = [
      Run.importedFrom: "perf.data",
      Run.callGraph: hasCopies.unwound ? "dwarf" : events.contains(where: \.hasCallChains) ? "as recorded" : "none",
    ]
    if hasCopies.unusable { unused.insert("copies of stacks that are not x86-64's, so those samples have no callers") }
    if events.contains(where: { $0.hasBranches && !$0.branchesAreCalls }) { unused.insert("records of branches") }
    run.warnings =
      unused.sorted().map { "The file has \($0). Shark does not use that, and has read the rest." }
      + binaries.warnings(for: session.images)
    if session.names.functions.contains(where: { $0.library == .kernel })
      && !session.names.functions.contains(where: { $0.library == .kernel && $0.isNamed })
    {
      run.warnings.append(
        "The kernel's functions have no names. Put a copy of its /proc/kallsyms, taken as root, in --symbols DIR.")
    }
    return run
  }
}

/// The processes of a file cannot be asked anything.
private struct NoInspector: ProcessInspector {
  let cpuCount = 0
  let round = 0
  let seesGlobalIDs = true

  func snapshot(of pid: Int32) -> ProcessSnapshot? { nil }
  func cpuTime(of task: TaskID, isNew: Bool) -> Nanoseconds? { nil }
  func memory(of task: TaskID, at address: RuntimeAddress, count: Int) -> [UInt8] { [] }
  func regions(of pid: Int32) -> [MappedRegion] { [] }
  func name(of task: TaskID) -> String? { nil }
  func wasThrottled(_ pid: Int32, during times: Range<Nanoseconds>) -> Bool { false }
  func framePointerHeight(inFunction code: [UInt8], at offset: Int) -> UInt64? { nil }
}
