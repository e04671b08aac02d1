/// What a weight is measured in.
package enum WeightUnit: String, Sendable {
  case count, nanoseconds, bytes

  package func describe(_ value: Int64) -> String {
    switch self {
    case .count: return value.grouped
    case .nanoseconds: return Nanoseconds(value).description
    case .bytes:
      var size = Double(value)
      var units: ArraySlice = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"]
      while abs(size) >= 999.5 {
        size /= 1024
        units.removeFirst()
      }
      return "\(units.startIndex == 0 ? String(value) : size.threeDigits) \(units[units.startIndex])"
    }
  }
}

extension Int64 {
  /// Reads a size as people type it: `4096`, `512k`, `1.5 MiB`.
  package init?(bytes text: String) {
    let typed = text.trimmed.lowercased()
    let number = typed.prefix { $0.isASCII && ($0.isNumber || $0 == ".") }
    let unit = typed.dropFirst(number.count).trimmed
    guard let value = Double(number),
      let power = ["", "k", "m", "g"].firstIndex(where: { [$0, $0 + "b", $0 + "ib"].contains(unit) })
    else { return nil }
    self.init(exactly: (value * Double(1 << (10 * power))).rounded())
  }
}
