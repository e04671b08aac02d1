package struct ComparisonOptions: Sendable {
  package enum Measure: String, CaseIterable, Sendable {
    case selfWeight = "self"
    case total
  }

  /// Nil means self weight, and in a tree total weight.
  package var measure: Measure?
  /// As a share of the baseline's total.
  package var threshold = 0.02
  package var budgets: [Budget] = []
  package var normalizes = false
  /// The signpost by whose count each run is divided.
  package var per: String?
  /// How many times the result is looked at as runs are added.
  package var looks = 1
  /// How many comparisons share one verdict, and with it the allowance for false alarms.
  package var benchmarkCount = 1
  package var isGate = false
  package var isStrict = false
  package var failsWhenUnsure = false
  package var gatesWallTime = false
  package var allowsAnyCPU = false
  /// With more sums of a stack in a run than this, each run is read when it is needed. No result depends on it.
  package var mostHeldSums = 1 << 19

  package init() {}

  package var gates: Bool { isGate || isStrict || failsWhenUnsure || !budgets.isEmpty }
  package var gatesOnlyBudgets: Bool { gates && !isGate && !isStrict && !failsWhenUnsure }
}
