import SharkModel

/// The signpost intervals that `--during` and `--slower-than` choose, as the times of each thread.
package struct SignpostScope: Sendable {
  package let count: Int
  /// Those that share some of their time on a thread with another of their name, so that its work may be the other's.
  package let overlappingCount: Int
  let byThread: [ThreadID: Stretches]
  let rows: Set<Int>

  /// Summed over the threads.
  package var length: Nanoseconds { byThread.values.flatMap(\.ranges).reduce(.zero) { $0 + $1.length } }

  /// Nil where the scope does not ask for signposts.
  init?(_ scope: Scope, in session: Session) throws(Failure) {
    if scope.during.isEmpty && scope.slowerThan == nil { return nil }
    let flag = scope.during.isEmpty ? "--slower-than" : "--during"
    let (series, named) = try session.signposts(named: scope.during, flag: flag)
    let intervals = named.filter { series.events.duration(at: $0) != nil }
    guard !intervals.isEmpty else {
      throw Failure("\(flag): those signposts are points, which take no time.", "Use shark_begin() and shark_end().")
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
    (count, overlappingCount, rows) = (chosen.count, overlapping.intersection(chosen).count, chosen)
    byThread = placed.mapValues { Stretches($0.filter { chosen.contains($0.row) }.map(\.times)) }
  }
}

extension Session {
  /// The signposts, and the rows of those that have one of these names; with no name, all.
  func signposts(named names: [String], flag: String) throws(Failure) -> (series: Series, rows: [Int]) {
    guard let series = self[.signposts], let column = series[.name] else {
      throw Failure(
        "\(flag): the session has no signposts.", "Mark intervals with shark_begin() and shark_end() from shark.h.")
    }
    let isWanted = try textFilter(names, among: [column], flag: flag, noun: "signpost")
    return (series, column.indices.filter { names.isEmpty || (column[$0] != .unknown && isWanted[Int(column[$0])]) })
  }

  /// For each text, whether one of the names or `/expressions/` matches it. Each must match some value of `columns`.
  func textFilter(_ names: [String], among columns: [[Int64]], flag: String, noun: String) throws(Failure) -> [Bool] {
    var (isUsed, isWanted) = (texts.map { _ in false }, texts.map { _ in false })
    for value in columns.joined() where value != .unknown { isUsed[Int(value)] = true }
    let used = texts.indices.filter { isUsed[$0] }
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
