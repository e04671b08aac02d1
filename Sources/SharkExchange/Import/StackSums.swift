import SharkModel

/// Events with no times: a row for each thread and stack, with the sums of its weights.
struct StackSums {
  private(set) var columns: [[Weight]]
  private var events = EventTable(columnCount: 0)
  private var rows = IndexMap()

  init(columnCount: Int) { columns = Array(repeating: [], count: columnCount) }

  var isEmpty: Bool { events.count == 0 }

  mutating func add(_ weight: Weight, to column: Int = 0, of stack: StackID, on thread: ThreadID) {
    guard !weight.isZero else { return }
    let row = Int(rows.number(IndexMap.key(thread.rawValue, stack.rawValue)))
    if row == events.count {
      events.threads.append(thread)
      events.stacks.append(stack)
      for index in columns.indices { columns[index].append(.zero) }
    }
    columns[column][row] += weight
  }

  /// `blank` has the same columns, unless `weights` are given for its own.
  func series(_ blank: Series, weights: [[Int64]]? = nil) -> Series {
    var series = blank
    series.events = events
    series.events.weights = weights ?? columns.map(\.rounded)
    return series
  }

  /// The first column as counts of samples. Where some have fractions, a second column keeps those, with a warning.
  func samples(warning run: inout Run) -> Series {
    let (weights, scale) = (columns[0], 1e6)
    let counts = weights.rounded
    let blank = Series(name: "samples", kind: .plain, columns: [.count])
    guard weights.contains(where: { $0.fraction > 0 }) else { return series(blank, weights: [counts]) }
    let total = weights.reduce(0) { $0 + $1.value }
    guard total * scale < Double(Limits.totalWeight) else { return series(blank, weights: [counts]) }
    let exact = weights.compactMap { Weight($0.value * scale)?.rounded }
    let error = zip(weights, counts).reduce(0) { $0 + abs($1.0.value - Double($1.1)) }
    let isRoundingSlight = error < total / 1000
    var both = blank
    both.columns.insert(WeightColumn(name: "millionths", unit: .count), at: isRoundingSlight ? 0 : 1)
    run.warnings.append("Some weights have fractions. --weight millionths keeps them, and --weight count rounds them.")
    return series(both, weights: isRoundingSlight ? [exact, counts] : [counts, exact])
  }
}
