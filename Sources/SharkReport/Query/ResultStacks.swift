import SharkAnalysis
import SharkModel
import SharkQuery

/// A result that has a stack and a weight, as a session that a flame graph can be drawn from.
struct ResultStacks {
  private let database: Database
  private var functions = Interner<Function>()
  private var builder = StackTreeBuilder<Frame>()
  /// By node.
  private var weights: [Int64] = []
  /// What the weights of a node's rows have beyond their whole parts.
  private var fractions: [StackID: Double] = [:]
  private var total: Int64 = 0
  /// From the database's stacks to its own.
  private var known = IndexMap()

  /// Rounding may move no more than this share of the total.
  private static let mostRounding = 0.001

  init(_ statement: Statement) throws(Failure) {
    database = statement.database
    let (stackColumn, weightColumn) = try Self.columns(of: statement)
    while let row = try statement.nextRow() {
      guard row[weightColumn] != .null else { continue }
      let (weight, fraction) = try weight(row[weightColumn])
      let stack = try stack(row[stackColumn])
      weights += repeatElement(0, count: builder.tree.count - weights.count)
      weights[stack.index] += weight
      total += weight
      if fraction > 0 { fractions[stack, default: 0] += fraction }
    }
    try addFractions()
  }

  private mutating func addFractions() throws(Failure) {
    var error = 0.0
    for (stack, fraction) in fractions {
      weights[stack.index] += Int64(fraction.rounded())
      error += abs(fraction - fraction.rounded())
    }
    guard error > Self.mostRounding * (Double(total) + fractions.values.reduce(0, +)) else { return }
    throw Failure(
      "this format has whole weights, and those of the result are too small to round.",
      "Give them in a smaller unit, such as nanoseconds, or multiply them.")
  }

  private static func columns(of statement: Statement) throws(Failure) -> (stack: Int, weight: Int) {
    let names = statement.columnNames.map { $0.lowercased() }
    let stack = names.firstIndex(of: "stack")
    let weight = names.firstIndex(of: "weight")
    if let stack, let weight { return (stack, weight) }
    if let stack, names.count == 2 { return (stack, 1 - stack) }
    throw Failure(
      "this format needs a stack and a weight, and the result has: " + statement.columnNames.joined(separator: ", "),
      "Name two columns so, as in: SELECT stack, sum(weight) AS weight FROM events GROUP BY stack")
  }

  private func weight(_ value: SQLValue) throws(Failure) -> (whole: Int64, fraction: Double) {
    var whole = value.number.flatMap { Int64(exactly: $0.rounded(.down)) }
    if case .integer(let exact) = value { whole = exact }
    guard let whole, let number = value.number, whole >= 0, whole <= Limits.totalWeight - total else {
      throw Failure(
        "a weight of the result is negative, too large, or not a number.", "Leave such rows out with WHERE.")
    }
    return (whole, number - number.rounded(.down))
  }

  /// An ID of the table of stacks, or names joined by semicolons.
  private mutating func stack(_ value: SQLValue) throws(Failure) -> StackID {
    switch value {
    case .null, .text(""): return stack(through: [.noStack])
    case .text(let text):
      return stack(
        through: text.split(separator: ";", omittingEmptySubsequences: false).map { Function(name: String($0)) })
    case .integer(let id):
      if let stack = known[UInt64(bitPattern: id)] { return StackID(rawValue: stack) }
      let catalog = try database.stacks()
      guard id >= 0, id < catalog.tree.count else { break }
      let stack = stack(
        through: catalog.tree.path(to: CallTree.NodeID(Int(id))).map { catalog.functions.functions[$0.index] })
      _ = known.insert(UInt64(id), orUse: stack.rawValue)
      return stack
    case .real, .blob: break
    }
    throw Failure(
      "the result's column stack holds something that is no stack.", "Give it a stack's id, or names joined by ';'.")
  }

  private mutating func stack(through path: [Function]) -> StackID {
    path.reduce(.absent) { builder.intern(FrameID(rawValue: functions.intern($1).rawValue), under: $0) }
  }

  var session: Session {
    var session = Session()
    session.runs = [Run()]
    session.processes = [RecordedProcess(run: RunID(0), pid: nil, name: "")]
    session.threads = [RecordedThread(process: ProcessID(0), tid: nil, name: "")]
    session.stacks = builder.tree
    session.names.functions = functions.values
    for function in functions.values.ids {
      session.names.assign([.init(function: function)], to: session.frames.add(Frame(.name)))
    }
    var series = Series(name: "result", kind: .plain, columns: [WeightColumn(name: "weight", unit: .count)])
    series.events.stacks = weights.indices.filter { weights[$0] > 0 }.map { StackID($0) }
    series.events.threads = series.events.stacks.map { _ in ThreadID(0) }
    series.events.weights = [weights.filter { $0 > 0 }]
    session.series = [series]
    return session
  }
}
