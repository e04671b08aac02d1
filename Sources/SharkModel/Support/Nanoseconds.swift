/// A duration, or a time since some clock's origin.
@usableFromInline
package struct Nanoseconds: Hashable, Comparable, AdditiveArithmetic, Sendable, CustomStringConvertible {
  @usableFromInline package var count: Int64

  @inlinable package init(_ count: Int64) { self.count = count }

  @inlinable package static var zero: Nanoseconds { Nanoseconds(0) }
  /// Later than any real time, and still safe to add to one.
  @inlinable package static var never: Nanoseconds { Nanoseconds(1 << 61) }

  @inlinable package static func microseconds(_ count: Int64) -> Nanoseconds { Nanoseconds(count * 1000) }
  @inlinable package static func milliseconds(_ count: Int64) -> Nanoseconds { Nanoseconds(count * 1_000_000) }
  @inlinable package static func seconds(_ count: Int64) -> Nanoseconds { Nanoseconds(count * 1_000_000_000) }

  @inlinable package static func == (left: Self, right: Self) -> Bool { left.count == right.count }
  @inlinable package static func < (left: Self, right: Self) -> Bool { left.count < right.count }
  @inlinable package static func + (left: Self, right: Self) -> Self { Self(left.count &+ right.count) }
  @inlinable package static func - (left: Self, right: Self) -> Self { Self(left.count &- right.count) }

  @usableFromInline package var description: String {
    let size = Double(count.magnitude)
    if size < 1e3 { return count == 0 ? "0 s" : "\(count) ns" }
    let (scale, unit) = size < 999.5e3 ? (1e3, "µs") : size < 999.5e6 ? (1e6, "ms") : (1e9, "s")
    return "\((Double(count) / scale).threeDigits) \(unit)"
  }
}

extension Nanoseconds {
  package static let units: [String: Double] = [
    "ns": 1, "us": 1e3, "µs": 1e3, "μs": 1e3, "ms": 1e6, "s": 1e9, "sec": 1e9, "m": 60e9, "min": 60e9, "h": 3600e9,
  ]

  /// Reads a duration as people type it: `30s`, `1.5 ms`, `2m`. Only zero may go without a unit.
  package init(parsing text: String) throws(Failure) {
    let typed = text.trimmed.lowercased()
    let number = typed.prefix { $0.isASCII && ($0.isNumber || $0 == ".") }
    guard let value = Double(number),
      let scale = value == 0 && number == typed ? 1 : Self.units[typed.dropFirst(number.count).trimmed]
    else {
      throw Failure(
        "'\(text)' is not a duration.", "Give a number and a unit (ns, us, ms, s, min or h), such as 500ms or 2s.")
    }
    guard value * scale <= 1e18 else { throw Failure("'\(text)' is too long a time.", "The most is 30 years.") }
    self.init(Int64((value * scale).rounded()))
  }
}

/// As a plain number.
extension Nanoseconds: Codable {
  @usableFromInline package init(from decoder: any Decoder) throws { self.init(try Int64(from: decoder)) }
  @usableFromInline package func encode(to encoder: any Encoder) throws { try count.encode(to: encoder) }
}
