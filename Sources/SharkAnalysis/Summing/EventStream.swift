import SharkModel

/// The events that a profile is the sum of, to be read again one by one. They come in batches, each a profile whose rows
/// are single events and whose stacks are nodes of the same tree.
package struct EventStream: Sendable {
  /// They have the stacks that were recorded.
  package private(set) var blocks: [EventBlock]
  private let profile: Profile
  /// From a recorded stack to the mined one. It lacks those that a step has dropped.
  private let leaves: IndexMap

  fileprivate init(_ profile: Profile, shortens: Bool) throws(Failure) {
    self.profile = profile
    var leaves = IndexMap()
    let recorded = profile.series.events.stacks
    for event in profile.events {
      _ = leaves.insert(UInt64(recorded[Int(event.row)].rawValue), orUse: event.stack.rawValue)
    }
    self.leaves = leaves
    guard profile.sums != nil else {
      blocks = profile.keptSeries.blocks
      return
    }
    blocks = try profile.selector.blocks(
      of: profile.whole, fromAnyTime: profile.column == .peakBytes, shortens: shortens)
    if profile.dropsEvents {
      blocks = blocks.map { [leaves] block in
        block.changing { table in
          table.keepRows { [stacks = table.stacks] in leaves[UInt64(stacks[$0].rawValue)] != nil }
        }
      }
    }
    for (key, wanted) in profile.restrictions {
      blocks = blocks.map { [blank = profile.series.emptied, session = profile.session] block in
        block.changing(needs: key.columns) { table in
          let values = key.values(blank.holding(table), session)
          table.keepRows { wanted.contains(values[$0]) }
        }
      }
    }
  }

  /// With the profile's own weight, which every batch needs.
  package func columns(with others: ColumnChoice) -> ColumnChoice { others + ColumnChoice(weights: [profile.column]) }

  /// `table` is of one of the blocks, with the `columns` that any batch needs.
  package func batch(of table: EventTable) -> Profile { profile.replacingRows(with: table, sums: nil, leaf: leaf) }

  func leaf(of recorded: StackID) -> StackID { StackID(rawValue: leaves[UInt64(recorded.rawValue)] ?? .max) }

  /// In the order in which they were recorded.
  package func forEachBatch(of wanted: ColumnChoice, _ visit: (Profile) throws(Failure) -> Void) throws(Failure) {
    let batches = blocks.reader(of: columns(with: wanted), batch)
    while let batch = try batches.next() { try visit(batch) }
  }

  /// Only the blocks that may have events which touch `times`.
  package func around(_ times: Range<Int64>) -> EventStream {
    var part = self
    part.blocks.removeAll { $0.bounds.starts.lowerBound >= times.upperBound || $0.bounds.lastEnd < times.lowerBound }
    return part
  }
}

/// Some events of several streams, by run and then by time.
package struct OrderedEvents: Sendable {
  package fileprivate(set) var batches: [Profile] = []
  /// Each event's batch, and its place there.
  package fileprivate(set) var rows: [(part: Int32, row: Int32)] = []

  package init() {}

  /// These have an entry for each row.
  package var events: [Profile.Event] { gathered(batches.map(\.events)) }
  package var threads: [ThreadID] { gathered(batches.map(\.series.events.threads)) }

  package func values(of key: EventKey) -> [Int64] { gathered(batches.map { $0.values(of: key) }) }

  private func gathered<Value>(_ byBatch: [[Value]]) -> [Value] {
    byBatch.count == 1 ? byBatch[0] : rows.map { byBatch[Int($0.part)][Int($0.row)] }
  }
}

extension [EventStream] {
  /// It goes on while `visit` returns true.
  package func forEachPage(of wanted: ColumnChoice, _ visit: (OrderedEvents) throws(Failure) -> Bool) throws(Failure) {
    let order = TimeOrder(
      map(\.blocks), columns: reduce(wanted) { $1.columns(with: $0) }, runOfThread: first?.runOfThread)
    while let page = try order.next() {
      var events = OrderedEvents()
      events.batches = page.parts.map { self[$0.source].batch(of: $0.table) }
      events.rows = page.rows
      guard try visit(events) else { return }
    }
  }
}

extension EventStream {
  fileprivate var runOfThread: [Int] { profile.session.runOfThread }
}

extension Profile {
  /// Without `shortens`, an event that is partly in scope keeps the times that it was recorded with.
  package func stream(shortens: Bool = true) throws(Failure) -> EventStream {
    try EventStream(self, shortens: shortens)
  }

  /// The same profile with a row for each event, all in memory.
  package func itemized() throws(Failure) -> Profile {
    guard sums != nil else { return self }
    let stream = try stream()
    return stream.batch(of: try stream.blocks.joined(.all, onto: series.emptied.events))
  }

  /// The same profile, summed so that it meets `needs`. It reads the events again unless it does already.
  package func meeting(_ needs: Needs) throws(Failure) -> Profile {
    guard let sums, !needs.stacks || sums.needs + needs != sums.needs else { return self }
    let stream = try stream()
    let wanted = (needs.stacks ? sums.needs + needs : needs).completed(for: series, weight: column)
    let made = try Sums(of: stream.blocks, series: series, in: session, needs: wanted)
    return replacingRows(with: made.table, sums: made) { needs.stacks ? stream.leaf(of: $0) : .absent }
  }
}
