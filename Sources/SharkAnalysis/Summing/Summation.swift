import SharkModel

/// Events that were added up: a row for each stack and each combination of the keys, in the order in which they first came.
struct Sums: Sendable {
  let needs: Needs
  /// A row has the thread of its first event, and the sums of the weights that are needed.
  var table: EventTable
  /// By key, and then by row.
  var keyValues: [[Int64]]
  var eventCounts: [Int64] = []
  var longest: [Int64] = []

  /// Where a series has more distinct stacks than this, few of a block's events share one.
  private static let mostStacksWorthPresumming = 100_000

  /// The blocks are summed on all cores, and then their sums together.
  init(of blocks: [EventBlock], series: Series, in session: Session, needs: Needs) throws(Failure) {
    let blank = series.emptied
    let isVaried = needs.stacks && series.stored.census.stacks.count > Self.mostStacksWorthPresumming
    let parts = blocks.reader(of: needs.columns) { table in
      let events = Sums(eachOf: blank.holding(table), in: session, needs: needs)
      if isVaried { return events }
      var summation = Summation(of: blank, needs: needs)
      summation.add(events)
      return summation.sums
    }
    // A place for each stack is quicker than a hash table, unless there are few events for it.
    let isDense = isVaried && blocks.reduce(0) { $0 + $1.bounds.count } > session.stacks.count / 8
    var whole = Summation(of: blank, needs: needs, placeCount: isDense ? session.stacks.count + 1 : 0)
    while let part = try parts.next() {
      whole.add(part)
      guard whole.sums.table.count > Limits.tableEntries else { continue }
      throw Failure("the events fall into over \(Limits.tableEntries.grouped) groups.", "Narrow the scope.")
    }
    self = whole.sums
  }

  /// With no rows yet.
  fileprivate init(of series: Series, needs: Needs) {
    self.needs = needs
    table = series.events
    keyValues = needs.keys.map { _ in [] }
  }

  /// Each event by itself. It has no counts, since all are one.
  private init(eachOf series: Series, in session: Session, needs: Needs) {
    self.needs = needs
    table = series.events
    keyValues = needs.keys.map { $0.values(series, session) }
    longest = needs.longest ? series.weights(in: .time) ?? [] : []
  }
}

/// Adds rows to sums, a column at a time.
private struct Summation {
  private(set) var sums: Sums
  private let summedColumns: [Int]
  private var byStack = IndexMap()
  /// If it is not empty, it stands in for `byStack`: each stack's number, at its index plus one.
  private var places: [UInt32]
  private var placedCount: UInt32 = 0
  /// For each key: the numbers of its values, and those of the groups that it splits the earlier groups into.
  private var byKey: [(values: IndexMap, groups: IndexMap)]

  private static let unnumbered = UInt32.max

  init(of series: Series, needs: Needs, placeCount: Int = 0) {
    places = Array(repeating: Self.unnumbered, count: placeCount)
    sums = Sums(of: series, needs: needs)
    summedColumns = series.columns.indices.filter { needs.weights.contains(series.columns[$0]) }
    byKey = needs.keys.map { _ in (IndexMap(), IndexMap()) }
  }

  mutating func add(_ rows: Sums) {
    var groups = stackGroups(of: rows.table.stacks)
    for key in byKey.indices { Self.split(&groups, by: rows.keyValues[key], numbering: &byKey[key]) }
    var known = sums.table.count
    for (row, group) in groups.enumerated() where group == known {
      begin(with: row, of: rows)
      known += 1
    }
    for column in summedColumns { Self.fold(rows.table.weights[column], into: &sums.table.weights[column], groups, &+) }
    Self.fold(rows.longest, into: &sums.longest, groups, max)
    if rows.eventCounts.isEmpty {
      sums.eventCounts.withUnsafeMutableBufferPointer { for group in groups { $0[Int(group)] &+= 1 } }
    } else {
      Self.fold(rows.eventCounts, into: &sums.eventCounts, groups, &+)
    }
  }

  private mutating func begin(with row: Int, of rows: Sums) {
    sums.table.threads.append(rows.table.threads[row])
    sums.table.stacks.append(sums.needs.stacks ? rows.table.stacks[row] : .absent)
    for column in summedColumns { sums.table.weights[column].append(0) }
    for key in byKey.indices { sums.keyValues[key].append(rows.keyValues[key][row]) }
    sums.eventCounts.append(0)
    if sums.needs.longest { sums.longest.append(0) }
  }

  private mutating func stackGroups(of stacks: [StackID]) -> [UInt32] {
    guard sums.needs.stacks else { return Array(repeating: 0, count: stacks.count) }
    if !places.isEmpty { return placedGroups(of: stacks) }
    var numbers = exchange(&byStack, with: IndexMap())
    defer { byStack = numbers }
    return stacks.map { numbers.number(UInt64($0.rawValue)) }
  }

  private mutating func placedGroups(of stacks: [StackID]) -> [UInt32] {
    var numbers = exchange(&places, with: [])
    defer { places = numbers }
    return stacks.map { stack in
      let place = stack.exists ? stack.index + 1 : 0
      if place >= numbers.count { numbers += repeatElement(Self.unnumbered, count: place + 1 - numbers.count) }
      if numbers[place] == Self.unnumbered { numbers[place] = exchange(&placedCount, with: placedCount + 1) }
      return numbers[place]
    }
  }

  private static func split(
    _ groups: inout [UInt32], by values: [Int64], numbering: inout (values: IndexMap, groups: IndexMap)
  ) {
    for row in groups.indices {
      let value = numbering.values.number(UInt64(bitPattern: values[row]))
      groups[row] = numbering.groups.number(IndexMap.key(groups[row], value))
    }
  }

  @inline(__always)
  private static func fold(
    _ values: [Int64], into totals: inout [Int64], _ groups: [UInt32], _ combine: (Int64, Int64) -> Int64
  ) {
    totals.withUnsafeMutableBufferPointer { totals in
      for (value, group) in zip(values, groups) { totals[Int(group)] = combine(totals[Int(group)], value) }
    }
  }
}
