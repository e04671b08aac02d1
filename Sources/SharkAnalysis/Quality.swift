import SharkModel

/// How far a series can be trusted. All counts are of samples, over the whole session.
package struct Quality: Equatable, Sendable {
  package var samples: Int64 = 0
  /// Stacks that reach the start of their thread; `joined` of them by inference.
  package var whole: Int64 = 0
  package var joined: Int64 = 0
  package var truncated: Int64 = 0
  package var withoutStack: Int64 = 0
  /// The share of a trace's time that is in events with no stack.
  package var timeWithoutStack = 0.0
  /// Whole stacks that lack the callers awaiting a Swift task.
  package var async: Int64 = 0
  /// Stacks in a Swift task whose callers were looked for.
  package var inTasks: Int64 = 0
  /// Stacks that have Python frames, and those that should have and whose frames could not be read.
  package var python: Int64 = 0
  package var pythonUnknown: Int64 = 0
  /// Samples that end in code with no name, and those by library, the most first.
  package var unnamed: Int64 = 0
  package var unnamedLibraries: [LibraryCount] = []
  /// All samples by the library that they end in, the most first.
  package var libraries: [LibraryCount] = []
  package var ledger = Ledger()
  /// The CPU time that the samples stand for, and that which the kernel accounted.
  package var sampledTime: Nanoseconds?
  package var accountedTime: Nanoseconds?
  /// Of an event's samples: the occurrences that they stand for, and those that the kernel counted.
  package var sampledEvents: Int64?
  /// Of allocations, they are the growth of resident memory that the heap explains, and all of that growth.
  package var countedEvents: Int64?
  package var allocatedBytes: Int64?

  package struct LibraryCount: Equatable, Sendable {
    package let library: Library?
    package let samples: Int64
  }

  private struct Marks: OptionSet {
    let rawValue: UInt8

    static var truncated: Marks { Marks(rawValue: 1) }
    static var joined: Marks { Marks(rawValue: 2) }
    static var async: Marks { Marks(rawValue: 4) }
    static var python: Marks { Marks(rawValue: 8) }
    static var pythonUnknown: Marks { Marks(rawValue: 16) }
    static var task: Marks { Marks(rawValue: 32) }
  }

  /// Of all the events of a trace together.
  package init(ofTrace session: Session) {
    var all = Census(columnCount: 0)
    for series in session.series where ![nil, .signposts, .threadStates].contains(series.traceKind) {
      all.append(series.census)
    }
    countStacks(of: all, in: session)
    ledger = session.ledger
  }

  package init(of series: Series, in session: Session) {
    let census = series.census
    countStacks(of: census, in: session)
    ledger = session.ledger
    if series.isAllocations {
      func sum(_ key: String) -> Int64? {
        session.runs.reduce(0) { sum, run in
          sum.flatMap { sum in run.eventCounts[key].map { min(sum + $0, Limits.totalWeight) } }
        }
      }
      allocatedBytes = series.total(of: .bytes)
      sampledEvents = sum(Run.tracedGrowth) ?? 0
      countedEvents = series.kind == .mappings ? nil : sum(Run.residentGrowth)
    }
    if let column = series.eventsColumn {
      sampledEvents = series.total(of: column)
      countedEvents = session.runs.reduce(0) { sum, run in
        // A throttled event is not counted either.
        guard run.ledger[.throttles] == 0 else { return nil }
        return sum.flatMap { sum in run.eventCounts[series.name].map { min(sum + $0, Limits.totalWeight) } }
      }
    }
    guard series.columns.contains(.time) else { return }
    guard series.kind == .timeSamples else {
      timeWithoutStack = share(census.timeWithoutStack, of: series.total(of: .time))
      return
    }
    sampledTime = Nanoseconds(series.total(of: .time))
    accountedTime = session.runs.reduce(.zero) { sum, run in
      sum.flatMap { sum in run.cpuTime.map { min(sum + $0, .never) } }
    }
  }

  package var lost: Int64 { ledger.lostCount }

  /// Of the stacks that run Python code. Nil where there are none.
  package var pythonUnknownShare: Double? {
    python + pythonUnknown == 0 ? nil : share(pythonUnknown, of: python + pythonUnknown)
  }

  /// The accounted CPU time that no sample stands for.
  package var unseenTime: Nanoseconds? { accountedTime.map { max(.zero, $0 - (sampledTime ?? .zero)) } }
  package var unseenShare: Double? {
    unseenTime.map { share($0.count, of: accountedTime?.count ?? 0) }
      ?? countedEvents.map { share(max(0, $0 - (sampledEvents ?? 0)), of: $0) }
  }

  /// Whether Shark sampled it. An import says nothing of losses, nor whether its stacks reach their roots.
  package var isSampled: Bool { sampledTime != nil || sampledEvents != nil }

  private mutating func countStacks(of census: Census, in session: Session) {
    let marks = Self.marks(in: session)
    var byLeaf = [Int64](repeating: 0, count: session.frames.count)
    for (stack, recorded) in zip(census.stacks, census.stackSamples) {
      // Each series of a trace may weigh up to the limit.
      let count = min(recorded, Limits.totalWeight - samples)
      samples += count
      guard stack.exists else {
        withoutStack += count
        continue
      }
      let mark = marks.isEmpty ? [] : marks[stack.index]
      if mark.contains(.truncated) { truncated += count } else { whole += count }
      if mark.contains(.joined) && !mark.contains(.truncated) { joined += count }
      if mark.contains(.async) { async += count }
      if mark.contains(.task) { inTasks += count }
      if mark.contains(.python) { python += count }
      if mark.contains(.pythonUnknown) { pythonUnknown += count }
      byLeaf[session.stacks[stack].label.index] += count
    }
    countUnnamed(byLeaf, in: session)
  }

  private mutating func countUnnamed(_ byLeaf: [Int64], in session: Session) {
    var byLibrary = [Library?: Int64]()
    var all = [Library?: Int64]()
    for frame in session.frames.ids where byLeaf[frame.index] > 0 {
      let function =
        session.names[frame].last.map { session.names.functions[$0.function] }
        ?? SiteTable.fallback(for: session.frames[frame], in: session)
      all[function.library, default: 0] += byLeaf[frame.index]
      // The vDSO and the PLT's header have no symbols to be found, and their own names say what they are.
      if function.kind == .unnamed && function.library?.kind != .vdso && function.name != "[plt]" {
        byLibrary[function.library, default: 0] += byLeaf[frame.index]
      }
    }
    unnamed = byLibrary.values.reduce(0, +)
    func ranked(_ counts: [Library?: Int64]) -> [LibraryCount] {
      counts.map(LibraryCount.init).sorted {
        ($1.samples, $0.library?.name ?? "") < ($0.samples, $1.library?.name ?? "")
      }
    }
    unnamedLibraries = ranked(byLibrary)
    libraries = ranked(all)
  }

  /// For each stack, what it has on its way to the root; empty where no stack has anything.
  private static func marks(in session: Session) -> [Marks] {
    let own: [Marks] = session.frames.ids.map { frame in
      if session.frames[frame].kind == .cut { return .truncated }
      guard session.frames[frame].kind != .kernel, let id = session.names[frame].first?.function else { return [] }
      if session.names.functions[id].library?.kind == .python { return .python }
      guard session.names.functions[id].kind == .marker else { return [] }
      let marker = session.names.functions[id]
      if marker == .task { return .task }
      return marker == .async ? .async : marker == .unknownPythonFrames ? .pythonUnknown : []
    }
    guard own.contains(where: { !$0.isEmpty }) else { return [] }
    var marks: [Marks] = []
    marks.reserveCapacity(session.stacks.count)
    for node in session.stacks.nodes {
      let mark = own[node.label.index]
      marks.append(node.parent.exists ? marks[node.parent.index].union(mark == .truncated ? .joined : mark) : mark)
    }
    return marks
  }
}
