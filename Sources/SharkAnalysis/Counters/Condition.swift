import SharkModel

/// What `--where` takes: a comparison of two formulas.
package struct Condition: Equatable, Sendable {
  package let text: String
  private let sides: [Formula]
  private let sign: String

  package init(parsing typed: String) throws(Failure) {
    var isInBraces = false
    let start = typed.firstIndex {
      if $0 == "{" || $0 == "}" { isInBraces = $0 == "{" }
      return !isInBraces && "<>=!".contains($0)
    }
    let sign = start.map { typed[$0...].prefix { "<>=!".contains($0) } } ?? ""
    guard ["<", "<=", ">", ">=", "=", "==", "!="].contains(sign) else {
      throw Failure(
        "'\(typed.prefix(100))' is not a comparison.",
        "Use < <= > >= == or !=, and quote it for the shell: --where 'ipc<0.5'")
    }
    sides = [try Formula(typed[..<sign.startIndex]), try Formula(typed[sign.endIndex...])]
    (text, self.sign) = (typed.trimmed, String(sign))
  }

  var names: [String] { sides.flatMap(\.names) }

  /// Refuses what would hold for other rows than were meant: a name that reads as a subtraction, or a wrong unit.
  func check(against quantities: Quantities) throws(Failure) {
    let place = "--where " + text.shellQuoted
    for side in sides { try side.checkHyphens(among: quantities.names, in: place) }
    guard let name = sides.lazy.compactMap(\.onlyName).first, let unit = quantities.unit(of: name),
      let number = sides.lazy.compactMap(\.onlyNumber).first, number.value != 0, number.isTime != (unit == .nanoseconds)
    else { return }
    throw number.isTime
      ? Failure(
        "\(place): \(name) takes no unit of time.", "Give a plain number\(unit == .bytes ? ", or k, M or G" : "").")
      : Failure("\(place): \(name) is a time.", "Give the number a unit: ns, us, ms, s, min or h.")
  }

  /// It does not hold where a side is unknown.
  package func test(resolving resolve: (String) -> Formula.Values?) -> (Int) -> Bool {
    let (left, right) = (sides[0].values(resolving: resolve), sides[1].values(resolving: resolve))
    let compare: (Double, Double) -> Bool =
      switch sign {
      case "<": (<)
      case "<=": (<=)
      case ">": (>)
      case ">=": (>=)
      case "!=": (!=)
      default: (==)
      }
    return { row in left(row).flatMap { left in right(row).map { compare(left, $0) } } ?? false }
  }
}
