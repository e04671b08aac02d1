import SharkModel

/// A weight as people give it: `2%`, `10ms`, or a plain number in the weight's own unit.
package enum Threshold: Equatable, Sendable {
  case share(Double)
  case time(Nanoseconds)
  case plain(Int64)
  case size(Int64)

  package init(parsing text: String) throws(Failure) {
    let typed = text.trimmed
    if let count = Int64(typed), count >= 0 {
      self = .plain(count)
    } else if typed.hasSuffix("%"), let percent = Double(typed.dropLast().trimmed), (0...100).contains(percent) {
      self = .share(percent / 100)
    } else if !typed.hasSuffix("m"), typed.last?.isLetter == true, let size = Int64(bytes: typed) {
      self = .size(size)
    } else if let time = try? Nanoseconds(parsing: typed) {
      self = .time(time)
    } else {
      throw Failure(
        "'\(text)' is not a weight.",
        "Give a share up to 100% (0.5%), a time (10ms), a size (1M), or a whole number of samples.")
    }
  }

  /// The least weight that reaches it.
  package func weight(of total: Int64, in unit: WeightUnit) throws(Failure) -> Int64 {
    switch self {
    // The margin keeps 7% of 100 at 7, where the product is a hair more.
    case .share(let share): return Int64((Double(total) * share * (1 - 1e-12)).rounded(.up))
    case .time(let time) where unit == .nanoseconds: return time.count
    case .size(let size) where unit == .bytes: return size
    case .size: throw Failure("--min-weight is a size, but the weight is not.", "Give a share, such as 1%.")
    case .time:
      throw Failure(
        "--min-weight is a time, but the weight is a \(unit == .count ? "count" : "size").",
        "Give a share, such as 1%, or \(unit == .count ? "a plain number" : "a size, such as 1M").")
    case .plain(let count) where unit != .nanoseconds || count == 0: return count
    case .plain(let count):
      throw Failure(
        "--min-weight \(count) has no unit, and the weight is time.",
        "Write \(count)% or \(count)ms, or add --weight count.")
    }
  }
}
