/// What is known of all the events of a series without reading them. A report's heading needs no more, so a narrow
/// scope reads only its own events.
package struct Census: Equatable, Sendable {
  package struct ThreadEntry: Equatable, Sendable {
    package var thread: ThreadID
    package var eventCount: Int64
    /// When its first event began; `Int64.max` if none has a time.
    package var firstTime: Int64

    package init(thread: ThreadID, eventCount: Int64, firstTime: Int64) {
      self.thread = thread
      self.eventCount = eventCount
      self.firstTime = firstTime
    }
  }

  package var eventCount = 0
  /// The sum of each weight column.
  package var weights: [Int64]
  package var hasTimes = false
  package var hasCPUs = false
  package var hasDurations = false
  /// When the last event began; -1 if none has a time.
  package var lastTime: Int64 = -1
  /// The stacks in use, with `absent` among them, and the samples of each. A stack or a thread may be listed twice.
  package var stacks: [StackID] = []
  package var stackSamples: [Int64] = []
  package var threads: [ThreadEntry] = []
  package var timeWithoutStack: Int64 = 0
  /// The texts that the detail `name` refers to.
  package var names: Set<Int64> = []

  /// How many stacks it listed when it last listed each once.
  private var distinctCount = 0

  /// A shorter list is not worth compacting.
  private static let fewestCompacted = 1 << 18

  package init(columnCount: Int) { weights = Array(repeating: 0, count: columnCount) }

  package mutating func append(_ other: Census) {
    addTotals(of: other)
    stacks += other.stacks
    stackSamples += other.stackSamples
    threads += other.threads
    if stacks.count > max(Self.fewestCompacted, distinctCount + distinctCount / 2) { compact() }
  }

  /// Lists each stack once, so that its size follows the distinct stacks however many parts were appended.
  private mutating func compact() {
    func slot(_ stack: StackID) -> Int { stack.exists ? stack.index + 1 : 0 }
    var places = [UInt32](repeating: .max, count: (stacks.lazy.map(slot).max() ?? 0) + 1)
    var count = 0
    for row in stacks.indices {
      let place = places[slot(stacks[row])]
      guard place == .max else {
        stackSamples[Int(place)] = Self.add(stackSamples[Int(place)], stackSamples[row])
        continue
      }
      places[slot(stacks[row])] = UInt32(count)
      stacks[count] = stacks[row]
      stackSamples[count] = stackSamples[row]
      count += 1
    }
    stacks.removeLast(stacks.count - count)
    stackSamples.removeLast(stackSamples.count - count)
    distinctCount = count
  }

  fileprivate mutating func addTotals(of other: Census) {
    eventCount += other.eventCount
    weights = zip(weights, other.weights).map(Self.add)
    hasTimes = hasTimes || other.hasTimes
    hasCPUs = hasCPUs || other.hasCPUs
    hasDurations = hasDurations || other.hasDurations
    lastTime = max(lastTime, other.lastTime)
    timeWithoutStack = Self.add(timeWithoutStack, other.timeWithoutStack)
    names.formUnion(other.names)
  }

  /// A sum stops just past the limit, so that it shows the excess and cannot overflow.
  package static func add(_ left: Int64, _ right: Int64) -> Int64 { min(left &+ right, Limits.totalWeight + 1) }
  package static func sum(of weights: [Int64]) -> Int64 { weights.reduce(0, add) }

  /// For each of the session's `count` threads, the number of its events.
  package func eventCounts(ofThreads count: Int) -> [Int64] {
    var counts = [Int64](repeating: 0, count: count)
    for entry in threads { counts[entry.thread.index] += entry.eventCount }
    return counts
  }
}

/// Takes a census in which each stack and thread is listed once.
package struct CensusTaker: Sendable {
  package private(set) var census: Census
  private let countColumn: Int?
  private let timeColumn: Int?
  private let nameDetail: Int?
  private var stackPlaces = IndexMap()
  private var threadPlaces = IndexMap()

  /// What `add` reads of a table.
  package static let columns = .allWeights + ColumnChoice(times: true, cpus: true, durations: true, details: [.name])

  package init(of series: Series) {
    census = Census(columnCount: series.columns.count)
    countColumn = series.column(named: WeightColumn.count.name)
    timeColumn = series.columns.firstIndex(of: .time)
    nameDetail = series.details.firstIndex(of: .name)
  }

  package mutating func add(_ table: EventTable) {
    var totals = Census(columnCount: 0)
    totals.eventCount = table.count
    totals.weights = table.weights.map(Census.sum)
    totals.hasTimes = !table.times.isEmpty
    totals.hasCPUs = table.cpus.contains { $0 >= 0 }
    totals.hasDurations = !table.durations.isEmpty
    totals.lastTime = table.times.max() ?? -1
    if let timeColumn {
      for (stack, time) in zip(table.stacks, table.weights[timeColumn]) where !stack.exists {
        totals.timeWithoutStack = Census.add(totals.timeWithoutStack, time)
      }
    }
    if let nameDetail { totals.names = Self.distinct(table.details[nameDetail]) }
    census.addTotals(of: totals)
    addStacks(of: table)
    addThreads(of: table)
  }

  package mutating func add(_ other: Census) {
    census.addTotals(of: other)
    for (stack, samples) in zip(other.stacks, other.stackSamples) { add(samples, to: stack) }
    for entry in other.threads { add(entry) }
  }

  private static func distinct(_ texts: [Int64]) -> Set<Int64> {
    var seen = IndexMap()
    var found: Set<Int64> = []
    for text in texts where text != .unknown && seen[UInt64(bitPattern: text)] == nil {
      _ = seen.insert(UInt64(bitPattern: text), orUse: 0)
      found.insert(text)
    }
    return found
  }

  private mutating func addStacks(of table: EventTable) {
    let counts = countColumn.map { table.weights[$0] } ?? []
    for (row, stack) in table.stacks.enumerated() { add(counts.isEmpty ? 1 : counts[row], to: stack) }
  }

  @inline(__always) private mutating func add(_ samples: Int64, to stack: StackID) {
    let place = Int(stackPlaces.insert(UInt64(stack.rawValue), orUse: UInt32(census.stacks.count)))
    guard place == census.stacks.count else {
      census.stackSamples[place] = Census.add(census.stackSamples[place], samples)
      return
    }
    census.stacks.append(stack)
    census.stackSamples.append(samples)
  }

  /// Neighbouring events are mostly of one thread, so it adds them a stretch at a time.
  private mutating func addThreads(of table: EventTable) {
    let times = table.times
    var entry = Census.ThreadEntry(thread: table.threads.first ?? .absent, eventCount: 0, firstTime: .max)
    for (row, thread) in table.threads.enumerated() {
      if thread != entry.thread {
        add(entry)
        entry = Census.ThreadEntry(thread: thread, eventCount: 0, firstTime: .max)
      }
      entry.eventCount += 1
      if !times.isEmpty && times[row] >= 0 { entry.firstTime = min(entry.firstTime, times[row]) }
    }
    if entry.eventCount > 0 { add(entry) }
  }

  private mutating func add(_ entry: Census.ThreadEntry) {
    let place = Int(threadPlaces.insert(UInt64(entry.thread.rawValue), orUse: UInt32(census.threads.count)))
    guard place < census.threads.count else { return census.threads.append(entry) }
    census.threads[place].eventCount += entry.eventCount
    census.threads[place].firstTime = min(census.threads[place].firstTime, entry.firstTime)
  }
}
