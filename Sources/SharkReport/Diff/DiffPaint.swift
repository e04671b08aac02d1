import SharkAnalysis
import SharkModel

extension Change {
  /// Red for more and blue for less, deeper with the relative change, and pale where it has no verdict.
  package var strength: Double {
    let relative = abs(amount) / max(before, after, .leastNormalMagnitude)
    return verdict == .regressed || verdict == .improved ? 0.45 + 0.55 * relative : min(0.25, relative)
  }

  var color: String {
    let (neutral, full): ([Double], [Double]) = ([236, 236, 238], amount > 0 ? [240, 84, 72] : [72, 140, 240])
    return "#" + zip(neutral, full).map { UInt8($0 + ($1 - $0) * strength) }.hexadecimal
  }

  package func tooltip(in unit: WeightUnit) -> [String] {
    [
      "\(unit.describe(mean: before)) → \(unit.describe(mean: after))",
      "\(unit.describe(mean: amount, signed: true)) ± \(unit.describe(mean: margin))", verdict.rawValue,
    ]
  }
}
