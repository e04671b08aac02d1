import SharkModel

/// Joins sessions into one, with their runs and processes apart. What they have alike is kept once: images, functions,
/// frames and stacks. Their events stay where they are, and are renumbered as they are read.
package struct SessionMerger {
  /// All but its images, frames, names, stacks and texts.
  private var described = Session()
  private var stacks = SharedStacks()
  private var texts = Interner<String>()
  /// The entries of the tables that will renumber stacks as events are read.
  private var pendingStacks = 0
  private let shelve: Shelver?
  private let mostPendingStacks: Int

  package typealias Shelver = (EventTable) throws(Failure) -> @Sendable () throws(Failure) -> EventTable

  /// Such a table for each of many sessions would outgrow the merged stacks. So past `mostPendingStacks`, events are
  /// renumbered at once and given to `shelve`, which returns the way to get them back.
  package init(mostPendingStacks: Int = 1 << 20, shelve: Shelver? = nil) {
    self.mostPendingStacks = mostPendingStacks
    self.shelve = shelve
  }

  package var session: Session {
    var whole = described
    stacks.fill(&whole)
    whole.texts = texts.values
    return whole
  }

  package mutating func add(_ other: Session) throws(Failure) {
    var added = other.series
    for index in added.indices { added[index].orderColumns(like: described.series(named: added[index].name)) }
    try described.checkUnits(against: added)
    for index in added.indices {
      guard let own = described.series.firstIndex(where: { $0.name == added[index].name }) else { continue }
      let known = described.series[own].details
      let all = known + added[index].details.filter { !known.contains($0) }
      described.series[own].widenDetails(to: all)
      added[index].widenDetails(to: all)
    }
    let firstThread = described.threads.count
    let renumbering = Renumbering(
      threads: other.threads.ids.map { $0.shifted(by: firstThread) }, stacks: try stacks.add(other),
      texts: other.texts.map { texts.intern($0) })
    addTasks(of: other)
    addAttachments(of: other)
    let isShelved = shelve != nil && pendingStacks + other.stacks.count > mostPendingStacks
    if !isShelved { pendingStacks += other.stacks.count }

    for var series in added {
      series.renumber(by: renumbering)
      series.seal()
      if isShelved, let shelve { try series.moveEvents(to: shelve) }
      guard let index = described.series.firstIndex(where: { $0.name == series.name }) else {
        described.series.append(series)
        continue
      }
      described.series[index].stored.append(series.stored)
      if described.series[index].period?.describes(series.period) == false { described.series[index].period = nil }
    }
  }

  private mutating func addTasks(of other: Session) {
    let firstRun = described.runs.count
    let firstProcess = described.processes.count
    let hostIDs = other.hosts.map { host in
      described.hosts.firstIndex(of: host).map { HostID($0) } ?? described.hosts.add(host)
    }
    described.runs += other.runs.map { changing($0) { $0.host = $0.host.exists ? hostIDs[$0.host.index] : .absent } }
    described.processes += other.processes.map { process in
      changing(process) {
        $0.run = $0.run.shifted(by: firstRun)
        $0.parent = $0.parent.shifted(by: firstProcess)
      }
    }
    described.threads += other.threads.map { changing($0) { $0.process = $0.process.shifted(by: firstProcess) } }
  }

  private mutating func addAttachments(of other: Session) {
    described.code += other.code.filter { new in
      new.image.kind == .jit
        || !described.code.contains { $0.start == new.start && $0.image.isSameBuild(as: new.image) }
    }
    // Of two versions of a file, neither is right for all the runs.
    for new in other.sources {
      guard let index = described.sources.firstIndex(where: { $0.path == new.path }) else {
        described.sources.append(new)
        continue
      }
      if described.sources[index].bytes != new.bytes { described.sources[index].isStale = true }
    }
    described.notes += other.notes.filter { !described.notes.contains($0) }
  }
}

extension Session {
  package init(merging sessions: [Session]) throws(Failure) {
    var merger = SessionMerger()
    for session in sessions { try merger.add(session) }
    self = merger.session
  }

  fileprivate func checkUnits(against others: [Series]) throws(Failure) {
    // Any session may have signposts or mappings, or not.
    func describe(_ list: [Series]) -> String {
      list.filter { $0.traceKind != .signposts && $0.kind != .mappings }.map {
        "\($0.name) (\($0.columns.map { $0.unit == .count ? $0.name : "\($0.name) in \($0.unit.rawValue)" }.joined(separator: ", ")))"
      }.sorted().joined(separator: "; ")
    }
    if series.isEmpty || others.isEmpty { return }
    guard describe(series) == describe(others) else {
      throw Failure(
        "their units differ: \(describe(others)) cannot be added to \(describe(series)).",
        "Merge only sessions of one kind.")
    }
    for added in others {
      guard series(named: added.name).map({ $0.columns == added.columns }) != false
      else {
        throw Failure("their \(added.name) have different columns.", "Merge only sessions of one version of Shark.")
      }
      let sums = series(named: added.name).map { own in own.columns.map { own.total(of: $0) + added.total(of: $0) } }
      if sums?.contains(where: { $0 > Limits.totalWeight }) == true {
        throw Failure("their weights add up to more than 2^61.", "Merge fewer at a time.")
      }
    }
  }
}

extension Period {
  /// Periods differ by their random shift. Past a twentieth, no one period describes both series.
  fileprivate func describes(_ other: Period?) -> Bool {
    guard let other, other.unit == unit else { return false }
    return abs(amount - other.amount) <= amount / 20
  }
}

extension Series {
  fileprivate mutating func moveEvents(to shelve: SessionMerger.Shelver) throws(Failure) {
    let blank = emptied
    let tables = stored.blocks.reader(of: .all) { $0 }
    var moved: [EventBlock] = []
    while let table = try tables.next() {
      let fetch = try shelve(table)
      moved.append(
        EventBlock(bounds: stored.blocks[moved.count].bounds) { choice throws(Failure) in
          var table = try fetch()
          table.keep(choice, of: blank)
          return table
        })
    }
    stored.blocks = moved
  }

  /// Later releases record more details, and imports fewer. Those that it lacks are unknown.
  fileprivate mutating func widenDetails(to all: [DetailColumn]) {
    guard all != details else { return }
    let places = all.map(details.firstIndex)
    @Sendable func widened(_ table: EventTable, _ choice: ColumnChoice) -> EventTable {
      changing(table) {
        $0.details = zip(all, places).map { detail, place in
          place.map { table.details[$0] } ?? Array(repeating: .unknown, count: choice.has(detail) ? table.count : 0)
        }
      }
    }
    details = all
    events = widened(events, .all)
    stored.blocks = stored.blocks.map { block in
      EventBlock(bounds: block.bounds) { choice throws(Failure) in widened(try block.load(choice), choice) }
    }
  }

  /// Profiles from pprof can differ in nothing but which column is the default, and so the last.
  fileprivate mutating func orderColumns(like model: Series?) {
    guard let order = model?.columns.compactMap(columns.firstIndex), order != Array(columns.indices),
      order.sorted() == Array(columns.indices)
    else { return }
    columns = order.map { columns[$0] }
    events.weights = order.map { events.weights[$0] }
    stored.census.weights = order.map { stored.census.weights[$0] }
    stored.blocks = stored.blocks.map { $0.changing { table in table.weights = order.map { table.weights[$0] } } }
  }
}

func changing<Value>(_ value: Value, _ change: (inout Value) -> Void) -> Value {
  var copy = value
  change(&copy)
  return copy
}
