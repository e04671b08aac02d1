import SharkModel

/// Named quantities of some rows, to which equations add their own.
package struct Quantities {
  private var known: [String: Formula.Values] = [:]
  package private(set) var names: [String] = []

  package init() {}

  /// Letter case does not matter.
  package subscript(name: String) -> Formula.Values? { known[name.lowercased()] }

  package mutating func add(_ name: String, _ values: @escaping Formula.Values) {
    if known.updateValue(values, forKey: name.lowercased()) == nil { names.append(name) }
  }

  /// Adds each equation whose names are all known.
  package mutating func add(_ equations: [Equation]) {
    for equation in equations where equation.formula.names.allSatisfy({ self[$0] != nil }) {
      // Without the last result at hand, a chain of equations that each use the one before twice would never end.
      var last: (row: Int, value: Double?) = (-1, nil)
      let values = equation.formula.values { self[$0] }
      add(equation.name) { row in
        if last.row != row { last = (row, values(row)) }
        return last.value
      }
    }
  }
}
