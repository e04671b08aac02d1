import SharkModel

/// The signpost intervals that `--during` and `--slower-than` choose, as the times of each thread.
package struct SignpostScope: Sendable {
  package let count: Int
  /// Those that share some of their time on a thread with another of their name, so that its work may be the other's.
  package let overlappingCount: Int
  let byThread: [ThreadID: Stretches]
  /// For each text, whether it is one of the names; nil for any name.
  private let isWanted: [Bool]?
  private let shortest: Nanoseconds

  /// Summed over the threads.
  package var length: Nanoseconds { byThread.values.flatMap(\.ranges).reduce(.zero) { $0 + $1.length } }

  /// Nil where the scope does not ask for signposts.
  init?(_ scope: Scope, in session: Session) throws(Failure) {
    if scope.during.isEmpty && scope.slowerThan == nil { return nil }
    let flag = scope.during.isEmpty ? "--slower-than" : "--during"
    let named = try session.signposts(named: scope.during, flag: flag)
    isWanted = named.isWanted
    shortest = scope.slowerThan ?? .zero
    let columns = ColumnChoice.extents + ColumnChoice(details: [.name, .endTID])
    let series = named.series.holding(try named.blocks.joined(columns, onto: named.series.emptied.events))
    let intervals = (0..<series.events.count).filter { series.events.duration(at: $0) != nil }
    guard !intervals.isEmpty else {
      throw Failure(
        "\(flag): those signposts are points, which take no time.",
        "Use shark_begin() and shark_end(), or --probe BEGIN..END.")
    }
    let chosen = Set(intervals.filter { series.events.duration(at: $0) ?? .zero >= scope.slowerThan ?? .zero })
    var threadIDs: [UInt64: [ThreadID]] = [:]
    func key(_ process: ProcessID, _ tid: Int64) -> UInt64 {
      IndexMap.key(process.rawValue, UInt32(truncatingIfNeeded: tid))
    }
    for id in session.threads.ids {
      if let tid = session.threads[id].tid {
        threadIDs[key(session.threads[id].process, Int64(tid)), default: []].append(id)
      }
    }
    let (names, endTIDs) = (series[.name], series[.endTID])
    var placed: [ThreadID: [(times: Range<Nanoseconds>, row: Int)]] = [:]
    for row in intervals {
      guard let times = series.events.extent(at: row) else { continue }
      let first = series.events.threads[row]
      let last = endTIDs.flatMap { $0[row] == .unknown ? nil : threadIDs[key(session.threads[first].process, $0[row])] }
      for thread in Set([first] + (last ?? [])) { placed[thread, default: []].append((times, row)) }
    }
    var overlapping: Set<Int> = []
    for list in placed.values {
      var latest: [Int64: (end: Nanoseconds, row: Int)] = [:]
      for (times, row) in list.sorted(by: { $0.times.lowerBound < $1.times.lowerBound }) {
        let name = names?[row] ?? 0
        if let other = latest[name], other.end > times.lowerBound { overlapping.formUnion([row, other.row]) }
        if times.upperBound > latest[name]?.end ?? .zero { latest[name] = (times.upperBound, row) }
      }
    }
    count = chosen.count
    overlappingCount = overlapping.intersection(chosen).count
    byThread = placed.mapValues { Stretches($0.filter { chosen.contains($0.row) }.map(\.times)) }
  }

  func covers(_ time: Nanoseconds, on thread: ThreadID) -> Bool { byThread[thread]?.contains(time) == true }

  /// Whether a signpost interval is one of those that make the scope.
  func isChosen(name: Int64?, length: Nanoseconds) -> Bool {
    guard let isWanted else { return length >= shortest }
    return length >= shortest && name.map { $0 != .unknown && isWanted[Int($0)] } == true
  }
}

extension Session {
  /// The signposts that have one of these names; with no name, all. `isWanted` says which texts those are.
  func signposts(named names: [String], flag: String) throws(Failure) -> (
    series: Series, blocks: [EventBlock], isWanted: [Bool]?
  ) {
    guard let series = self[.signposts], let nameDetail = series.details.firstIndex(of: .name) else {
      throw Failure(
        "\(flag): the session has no signposts.",
        "Record with --probe FUNCTION, or mark intervals with shark_begin() and shark_end() from shark.h.")
    }
    guard !names.isEmpty else { return (series, series.blocks, nil) }
    let isWanted = try textFilter(names, among: [series.census.names], flag: flag, noun: "signpost")
    let blocks = series.blocks.map { block in
      block.changing(needs: ColumnChoice(details: [.name])) { table in
        table.keepRows { [own = table.details[nameDetail]] in own[$0] != .unknown && isWanted[Int(own[$0])] }
      }
    }
    return (series, blocks, isWanted)
  }

  /// For each text, whether one of the names or `/expressions/` matches it. Each must match one that is `inUse`.
  func textFilter(_ names: [String], among inUse: [Set<Int64>], flag: String, noun: String) throws(Failure) -> [Bool] {
    var isWanted = texts.map { _ in false }
    let used = Set(inUse.joined()).sorted().map(Int.init)
    for name in names {
      let expression = try RegularExpression(between: name)
      var found = used.filter { expression?.isFound(in: texts[$0]) ?? (texts[$0] == name) }
      if found.isEmpty { found = used.filter { texts[$0].lowercased() == name.lowercased() } }
      guard !found.isEmpty else {
        let (all, nearest) = (
          Set(used.map { texts[$0] }).sorted(), nearestNames(to: name, among: used.map { texts[$0] }, limit: 5)
        )
        throw Failure(
          "\(flag): the session has no \(noun) '\(name)'.",
          nearest.isEmpty
            ? "It has: " + all.prefix(20).joined(separator: ", ")
            : "The nearest names: " + nearest.joined(separator: ", "))
      }
      for index in found { isWanted[index] = true }
    }
    return isWanted
  }
}
