import SharkConvert
import SharkModel
import SharkPerf
import SharkSymbols
import SharkSystem

/// Takes a file's records through the pipeline that a live recording uses, and makes a session of its updates.
final class PerfReplay {
  private let pipeline: Pipeline
  /// One for each of the file's events.
  private let writers: [SampleWriter]
  private let format: SampleFormat
  private let binaries: StoredBinaries
  private let search: SymbolSearch
  private var namer: FrameNamer?
  private var kernel: MappedRegion?
  private var builder = SessionBuilder()
  /// Nil between segments.
  private var segment: Int?
  private var unflushedCount = 0
  private var groupCounts = GroupCounts()
  private var ledger = Ledger()
  private var hasCopies = (unwound: false, unusable: false)

  private static let samplesBetweenFlushes = 20_000

  init(_ file: PerfFile, search: SymbolSearch, modified: Nanoseconds?) {
    self.search = search
    binaries = StoredBinaries(search, modified: modified)
    // A file from a pipe may not say what it was recorded on.
    format = SampleFormat(file.host.architecture == .unknown ? .amd64 : file.host.architecture)
    pipeline = Pipeline(origin: .zero, admission: Admission(), inspector: NoInspector(), search: search)
    writers = file.events.indices.map { [pipeline] in
      pipeline.sampleWriter(for: .overflows(of: "event \($0)", unit: .count, period: nil))
    }
  }

  private var eventCount: Int { writers.count }

  /// `flags` are those of the record's header. It returns false for a record of an event that was described too late.
  func handle(_ record: PerfRecord, flags: UInt16, of event: Int, in file: PerfFile) -> Bool {
    // The lowest bits say whose address it is: 1 is the kernel's, and 4 and 5 a guest's. Bit 13 marks a mapping of data,
    // and a fork that perf made up for a task that was there before.
    let mode = flags & 7
    let isMarked = flags >> 13 & 1 != 0
    switch record.body {
    case .sample(let sample):
      guard event < eventCount else { return false }
      add(sample, of: record, event: event, isInKernel: mode == 1 || mode == 4, in: file)
    case .task(.map(_, let region)) where mode == 1: if region.path.hasPrefix("[kernel.kallsyms]") { kernel = region }
    case .task(.map(let task, let region)) where !isMarked && mode < 4:
      let source = binaries.source(of: region, in: task.pid, of: file, jit: pipeline.tasks.code.jit)
      let mapping = pipeline.tasks.code.mapping(of: region, from: source)
      pipeline.tasks.handle(.map(task, region), at: record.time, mapping: mapping)
    case .task(.fork) where isMarked || (record.time == .zero && file.events[event].hasTimes): break
    // The final count of another tool's event is not a CPU time.
    case .task(.count): break
    case .task(let change):
      if case .fork(let task, _) = change { groupCounts.start(thread: task.tid) }
      if case .exec(let task, _) = change { pipeline.tasks.code.jit.forget(task.pid) }
      if case .exit(let task) = change, task.pid == task.tid { pipeline.tasks.code.jit.forget(task.pid) }
      pipeline.tasks.handle(change, at: record.time)
    case .lost(let count): ledger.add(min(count, 1 << 40), of: .lostSamples)
    case .throttle: ledger.add(1, of: .throttles)
    default: break
    }
    return true
  }

  private func add(_ stored: PerfSample, of record: PerfRecord, event index: Int, isInKernel: Bool, in file: PerfFile) {
    let event = file.events[index]
    var weights = [(series: index, weight: stored.period ?? event.period ?? 1)]
    if case let counts = event.counts(in: stored), !counts.isEmpty {
      weights = counts.compactMap { id, count in
        let added = groupCounts.advance(to: count, of: id, in: event.countsEachThread ? record.task.tid : nil)
        guard let added, let member = file.eventOfID[id], member < eventCount else { return nil }
        return (member, added)
      }
    }
    pipeline.tasks.code.jit.pass(to: record.time)
    let entry = pipeline.tasks.entry(for: record.task, at: record.time)
    let stack = withUnsafePointer(to: stored.address.value) { address in
      var sample = stored
      if isInKernel && sample.kernelChain.isEmpty { sample.kernelChain = UnsafeBufferPointer(start: address, count: 1) }
      return self.stack(of: sample, of: event, isInKernel: isInKernel, in: entry)
    }
    for (series, weight) in weights {
      writers[series].add(
        stack, weight: min(weight, Limits.totalWeight), of: entry.threadID, cpu: max(-1, record.cpu), at: record.time)
    }
    unflushedCount += weights.count
    if unflushedCount >= Self.samplesBetweenFlushes { flush(file, isFinal: false) }
  }

  private func stack(of sample: PerfSample, of event: StoredEvent, isInKernel: Bool, in entry: TaskEntry) -> StackID {
    let isUnwound = event.copiesStacks && !sample.is32Bit && format.canUnwind
    if isUnwound { hasCopies.unwound = true } else if event.copiesStacks { hasCopies.unusable = true }
    if isUnwound && !sample.registers.isEmpty {
      return pipeline.stacks.stack(of: format.sample(from: sample), in: entry)
    }
    var chain = Array(sample.userChain)
    if format.hasLinkRegister { chain = entry.withCallerOfLeaf(chain, of: format.sample(from: sample)) }
    if chain.isEmpty && !isInKernel { chain = [sample.address.value] }
    if event.branchesAreCalls {
      chain = chain.prefix(1) + stride(from: 0, to: sample.branches.count, by: 3).map { sample.branches[$0] &+ 1 }
    }
    return pipeline.stacks.stack(ofChain: entry.withoutStaleCallers(chain), kernelChain: sample.kernelChain, in: entry)
  }

  private func flush(_ file: PerfFile, isFinal: Bool) {
    let output = pipeline.takeOutput(after: .zero, isFinal: isFinal, endingSegment: false)
    let namer = self.namer ?? FrameNamer(search, kernel: binaries.kernel(kernel, of: file))
    let number = segment ?? builder.beginSegment()
    builder.add(output.update)
    builder.add(namer.name(output.origins), segment: number)
    self.namer = namer
    segment = output.endsSegment ? nil : number
    unflushedCount = 0
  }

  func finish(_ file: PerfFile, unused: Set<String>) -> Session {
    flush(file, isFinal: true)
    var session = exchange(&builder, with: SessionBuilder()).finish()
    let sampled = session.series.indices.filter { session.series[$0].events.count > 0 }
    let hasTimes = sampled.allSatisfy { file.events[$0].hasTimes }
    session.series = zip(
      sampled, Series.named(afterEvents: sampled.map { (file.events[$0].name, file.events[$0].period) })
    ).map { index, blank in
      var series = blank
      series.events = session.series[index].events
      // A sample that waited for its call chain was added late.
      if case let times = series.events.times, zip(times, times.dropFirst()).contains(where: >) {
        series.events = series.events.selecting(times.indices.sorted { times[$0] < times[$1] })
      }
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
    session.hosts = [file.host]
    session.runs = [run(of: file, in: session, events: sampled.map { file.events[$0] }, unused: unused)]
    return !hasTimes
      ? session : session.dropping(before: Nanoseconds(session.series.compactMap { $0.events.times.min() }.min() ?? 0))
  }

  private func run(of file: PerfFile, in session: Session, events: [StoredEvent], unused: Set<String>) -> Run {
    var unused = unused
    var run = Run()
    run.host = HostID(0)
    run.subject = (file.command.prefix(1).map(\.baseName) + file.command.dropFirst()).shellCommand
    run.ledger = ledger
    run.duration = session.series.compactMap { $0.events.times.max() }.max().map { Nanoseconds($0 + 1) }
    run.date = file.clockOffset.flatMap { (0..<Nanoseconds.never.count).contains($0) ? Nanoseconds($0) : nil }
    run.excludesKernel = events.allSatisfy(\.excludesKernel)
    run.settings = [
      Run.importedFrom: "perf.data",
      Run.callGraph: hasCopies.unwound ? "dwarf" : events.contains(where: \.hasCallChains) ? "as recorded" : "none",
    ]
    if hasCopies.unusable {
      unused.insert("copies of stacks that are neither x86-64's nor arm64's, so those samples have no callers")
    }
    if events.contains(where: { $0.hasBranches && !$0.branchesAreCalls }) { unused.insert("records of branches") }
    run.warnings =
      unused.sorted().map { "The file has \($0). Shark does not use that, and has read the rest." }
      + binaries.warnings(for: session.images) + pipeline.tasks.code.jit.warnings
    if file.host.architecture == .arm64, !hasCopies.unwound,
      events.contains(where: \.hasCallChains), session.images.contains(where: { $0.size == 0 && $0.kind != .kernel })
    {
      run.warnings.append("In a binary that was not found, a function with no frame lacks its direct caller.")
    }
    if session.names.functions.contains(where: { $0.library == .kernel })
      && !session.names.functions.contains(where: { $0.library == .kernel && $0.isNamed })
    {
      run.warnings.append(
        "The kernel's functions have no names. Put a copy of its /proc/kallsyms, taken as root, in --symbols DIR.")
    }
    return run
  }
}
