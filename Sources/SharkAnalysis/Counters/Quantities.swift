import SharkModel

/// Named quantities of some rows, to which equations add their own.
package struct Quantities {
  private var known: [String: Formula.Values] = [:]
  private var units: [String: WeightUnit] = [:]
  package private(set) var names: [String] = []

  package init() {}

  package subscript(name: String) -> Formula.Values? { known[name.quantityKey] }

  func unit(of name: String) -> WeightUnit? { units[name.quantityKey] }

  package mutating func add(_ name: String, in unit: WeightUnit? = nil, _ values: @escaping Formula.Values) {
    units[name.quantityKey] = unit
    if known.updateValue(values, forKey: name.quantityKey) == nil { names.append(name) }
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

extension String {
  /// In the name of a quantity, letter case does not matter, and `_` may stand for `-`, as it does in JSON.
  package var quantityKey: String { lowercased().replacing("_", with: "-") }
}
