import SharkModel

/// A quantity of the user's own, worked out from counters and earlier equations.
package struct Equation: Equatable, Sendable {
  package let name: String
  package let formula: Formula
  package let text: String

  /// The length of an interval, or a function's CPU time.
  package static let seconds = "seconds"
  /// Rows have these keys already.
  private static let reserved: Set<String> = [
    seconds, "name", "self", "total", "depth", "library", "file", "line", "parameters", "function", "address", "start",
    "duration", "run", "group",
  ]

  package init(parsing typed: String) throws(Failure) {
    let parts = typed.split(separator: "=", maxSplits: 1, omittingEmptySubsequences: false)
    name = parts[0].trimmed.filter { $0 != "{" && $0 != "}" }
    guard parts.count == 2, name.first?.isLetter == true,
      name.allSatisfy({ $0.isLetter || $0.isNumber || "_-".contains($0) })
    else {
      throw Failure(
        "'\(typed.prefix(100))' is not NAME=FORMULA.",
        "A name has letters, digits, _ and -, as in: ipc=instructions/cycles")
    }
    guard !Self.reserved.contains(name.quantityKey) else {
      throw Failure("'\(name)' is the name of a column that reports have already.", "Choose another name.")
    }
    (formula, text) = (try Formula(parts[1]), parts[1].trimmed)
  }
}

extension [Equation] {
  /// Of several with one name, the last stands in the place of the first, unless it uses one that follows.
  package mutating func define(_ equation: Equation) throws(Failure) {
    if let index = firstIndex(where: { $0.name.quantityKey == equation.name.quantityKey }) {
      let usesLater = self[(index + 1)...].contains {
        equation.formula.names.map(\.quantityKey).contains($0.name.quantityKey)
      }
      remove(at: index)
      insert(equation, at: usesLater ? count : index)
    } else {
      guard count < Limits.counters else { throw Failure("there are over \(Limits.counters) equations.") }
      append(equation)
    }
  }

  /// Checks that each uses only `counters`, `seconds` and the equations before it.
  package func check(against counters: [String]) throws(Failure) {
    var known = counters + [Equation.seconds]
    for equation in self {
      guard !known.contains(where: { $0.quantityKey == equation.name.quantityKey }) else {
        throw Failure("--equation: '\(equation.name)' is the name of a counter.", "Choose another name.")
      }
      try equation.formula.checkHyphens(among: known, in: "--equation \(equation.name)")
      try checkNames(equation.formula.names, among: known, in: "--equation \(equation.name)")
      known.append(equation.name)
    }
  }
}

func checkNames(_ names: [String], among known: [String], in place: String) throws(Failure) {
  guard let name = names.first(where: { name in !known.contains { $0.quantityKey == name.quantityKey } }) else {
    return
  }
  let whole = known.first { $0.split { "-/".contains($0) }.first?.lowercased() == name.lowercased() }
  throw Failure(
    "\(place): there is no counter, column or earlier equation '\(name)'."
      + (whole.map { " Write it in braces: {\($0)}" } ?? suggestion(for: name, among: known)),
    "The names here: " + known.joined(separator: ", "), "A counter must be recorded, with --counters or --event.")
}
