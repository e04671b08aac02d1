extension BinaryInteger {
  /// With a comma between thousands: `12,345`.
  package var grouped: String {
    let digits = Array(String(magnitude))
    var text = self < 0 ? "-" : ""
    for (position, digit) in digits.enumerated() {
      if position > 0 && (digits.count - position) % 3 == 0 { text.append(",") }
      text.append(digit)
    }
    return text
  }

  /// `1 sample`, `2 samples`.
  package func counting(_ singular: String, _ plural: String? = nil) -> String {
    "\(grouped) \(self == 1 ? singular : plural ?? singular + "s")"
  }

  package var hexadecimal: String { "0x" + String(self, radix: 16) }
}

extension Double {
  /// With exactly `decimals` digits after the point.
  package func fixed(_ decimals: Int) -> String {
    var scale = 1.0
    for _ in 0..<decimals { scale *= 10 }
    guard let scaled = Int64(exactly: (self * scale).rounded()) else { return description }
    let digits = String(scaled.magnitude)
    let padded = String(repeating: "0", count: Swift.max(0, decimals + 1 - digits.count)) + digits
    return (scaled < 0 ? "-" : "") + padded.dropLast(decimals) + (decimals > 0 ? "." + padded.suffix(decimals) : "")
  }

  /// With three significant digits, for values under a thousand.
  package var threeDigits: String { fixed(abs(self) < 9.995 ? 2 : abs(self) < 99.95 ? 1 : 0) }

  /// With at least three significant digits, or whole where it is so.
  package var readable: String {
    if let whole = Int64(exactly: rounded()), self == rounded() || abs(self) >= 999.5 { return whole.grouped }
    guard abs(self) < 1 else { return abs(self) < 999.5 ? threeDigits : description }
    let zeros = sequence(first: abs(self) * 10) { $0 * 10 }.prefix { $0 < 1 }.count
    return zeros < 12 ? fixed(zeros + 3) : description
  }

  /// A share as a percentage. Only all is `100%`, and only nothing is `0%`.
  package var percentage: String {
    if self == 0 || self == 1 { return (self * 100).fixed(0) + "%" }
    if self > 0 && self < 0.0005 { return "<0.1%" }
    return (self < 1 ? Swift.min(self * 100, 99.9) : self * 100).fixed(1) + "%"
  }
}

/// `part` as a share of `whole`; zero where there is no whole.
package func share(_ part: some BinaryInteger, of whole: some BinaryInteger) -> Double {
  whole == 0 ? 0 : Double(part) / Double(whole)
}
