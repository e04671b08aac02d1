import SharkModel

/// A weight as another tool wrote it, which may have a fraction.
struct Weight {
  private(set) var whole: Int64 = 0
  /// Below one.
  private(set) var fraction = 0.0

  /// Where every sum stops growing. An import that reaches it is refused.
  static let tooLarge = Limits.totalWeight + 1

  static func sum(_ left: Int64, _ right: Int64) -> Int64 { min(left + min(right, tooLarge), tooLarge) }

  static let zero = Weight(UInt64(0))

  init(_ number: UInt64) { whole = Int64(min(number, UInt64(Self.tooLarge))) }

  /// Nil for a negative number, and for NaN.
  init?(_ number: Double) {
    guard number >= 0 else { return nil }
    let bounded = min(number, Double(Self.tooLarge) * 2)
    self.init(UInt64(bounded))
    fraction = bounded - bounded.rounded(.down)
  }

  /// From `12`, `0.25` or `1e+06`.
  init?(_ text: TextSlice) {
    guard text.allSatisfy({ $0.isDigit || ".eE+-".utf8.contains($0) }) else { return nil }
    if let number = text.unsigned {
      self.init(number)
    } else {
      guard let number = Double(text.text) else { return nil }
      self.init(number)
    }
  }

  var isZero: Bool { whole == 0 && fraction == 0 }
  var value: Double { Double(whole) + fraction }
  var rounded: Int64 { Self.sum(whole, fraction < 0.5 ? 0 : 1) }

  static func += (sum: inout Weight, other: Weight) {
    sum.fraction += other.fraction
    let carry = sum.fraction.rounded(.down)
    sum.fraction -= carry
    sum.whole = Self.sum(sum.whole, other.whole + Int64(carry))
  }
}

extension [Weight] {
  /// Whole numbers with the same sum. Each is less than one from its weight.
  var rounded: [Int64] {
    var sum = Weight.zero
    return map { weight in
      let before = sum.rounded
      sum += weight
      return sum.whole == Weight.tooLarge ? sum.whole : sum.rounded - before
    }
  }
}
