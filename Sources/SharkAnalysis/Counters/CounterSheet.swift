import Glibc
import SharkModel

/// The counters and equations of some intervals: each by itself, or added up in groups.
package struct CounterSheet {
  package struct Column {
    package let name: String
    /// Nil for an equation.
    package let unit: WeightUnit?
    package let isLevel: Bool
    /// By group. It is nil where a counter had no register, and nothing to estimate from.
    package let value: Formula.Values
    /// A counter's value, without rounding.
    package let count: (Int) -> Int64?
    /// The share of the time that it had a register; nil where it has none to share, or the target did not run.
    package let ran: Formula.Values
  }

  package struct Statistics {
    package var mean: Double?
    package var geometricMean: Double?
    package var minimum: Double?
    package var maximum: Double?
  }

  package private(set) var columns: [Column] = []
  package let count: Int
  package let duration: (Int) -> Nanoseconds
  private(set) var quantities = Quantities()

  /// Each interval in `rows` by itself.
  package init(_ series: Series, rows: [Int], equations: [Equation]) {
    self.init(series, count: rows.count, equations: equations) { rows[$0...$0] }
  }

  /// A count is summed over its group, and a level is the highest in it.
  package init(_ series: Series, count: Int, equations: [Equation], group: @escaping (Int) -> ArraySlice<Int>) {
    func sum(_ values: [Int64]?) -> (Int) -> Int64 {
      { index in values.map { values in group(index).reduce(0) { $0 &+ max(0, values[$1]) } } ?? 0 }
    }
    let length = sum(series.events.durations.isEmpty ? nil : series.events.durations)
    (self.count, duration) = (count, { Nanoseconds(length($0)) })
    quantities.add(Equation.seconds, in: .count) { Double(length($0)) / 1e9 }
    for (column, weights) in zip(series.columns, series.events.weights) {
      let (total, enabled, missed) = (
        sum(weights), sum(series[.enabled(column.name)]), sum(series[.missed(column.name)])
      )
      let isLevel = SystemCounter(rawValue: column.name)?.isLevel == true
      func ran(_ index: Int) -> Double? { enabled(index) > 0 ? 1 - share(missed(index), of: enabled(index)) : nil }
      func count(_ index: Int) -> Int64? {
        let value = isLevel ? group(index).lazy.map { weights[$0] }.max() : total(index)
        // Memory reads as zero once the processes have gone.
        return value == 0 && (isLevel || ran(index) == 0 || group(index).isEmpty) ? nil : value
      }
      let value: Formula.Values = { count($0).map(Double.init) }
      columns.append(
        Column(name: column.name, unit: column.unit, isLevel: isLevel, value: value, count: count, ran: ran))
      quantities.add(column.name, in: column.unit, value)
    }
    quantities.add(equations)
    for equation in equations {
      guard let value = quantities[equation.name] else { continue }
      columns.append(
        Column(name: equation.name, unit: nil, isLevel: false, value: value, count: { _ in nil }, ran: { _ in nil }))
    }
  }

  /// Over the groups in which the column is known.
  package func statistics(of column: Column) -> Statistics {
    let values = (0..<count).compactMap(column.value)
    guard let least = values.min() else { return Statistics() }
    return Statistics(
      mean: values.reduce(0, +) / Double(values.count),
      geometricMean: least < 0 ? nil : least == 0 ? 0 : exp(values.reduce(0) { $0 + log($1) } / Double(values.count)),
      minimum: least, maximum: values.max())
  }
}
