import CSQLite
import SharkModel

/// The aggregate `percentile(value, percent)`. It keeps each distinct value once, with its count.
final class Percentile {
  private var places = IndexMap()
  private var integers: [(value: Int64, count: Int64)] = []
  private var reals: [Double: Int64] = [:]
  private var count: Int64 = 0
  private let percent: Double

  static let usage = "percentile(value, percent)"
  static let meaning = "By nearest rank, as in the views: the least value that this many percent do not exceed"

  private init(percent: Double) { self.percent = percent }

  static func register(in database: OpaquePointer?) {
    sqlite3_create_function(
      database, "percentile", 2, SQLITE_UTF8 | SQLITE_DETERMINISTIC, nil, nil,
      { context, _, values in
        if let complaint = Percentile.step(context, value: values?[0], percent: values?[1]) {
          sqlite3_result_error(context, "\(Percentile.usage): \(complaint)", -1)
        }
      },
      { context in
        let own = Percentile.slot(in: context, isMade: false)?.pointee?.takeRetainedValue()
        (own?.result ?? .null).give(to: context)
      })
  }

  private static func slot(in context: OpaquePointer?, isMade: Bool) -> UnsafeMutablePointer<Unmanaged<Percentile>?>? {
    let size = isMade ? Int32(MemoryLayout<Unmanaged<Percentile>?>.size) : 0
    return sqlite3_aggregate_context(context, size)?.assumingMemoryBound(to: Unmanaged<Percentile>?.self)
  }

  /// Returns what is wrong with the arguments, if anything is.
  private static func step(_ context: OpaquePointer?, value: OpaquePointer?, percent: OpaquePointer?) -> String? {
    guard let slot = slot(in: context, isMade: true) else { return "out of memory" }
    guard let given = SQLValue(percent).number, (0...100).contains(given) else { return "percent is not from 0 to 100" }
    if slot.pointee == nil { slot.pointee = .passRetained(Percentile(percent: given)) }
    guard let own = slot.pointee?.takeUnretainedValue(), own.percent == given else {
      return "percent differs between rows"
    }
    return own.add(SQLValue(value)) ? nil : "a value is not a number"
  }

  private func add(_ value: SQLValue) -> Bool {
    switch value {
    case .null: return true
    case .integer(let number):
      let place = Int(places.number(UInt64(bitPattern: number)))
      if place == integers.count { integers.append((number, 0)) }
      integers[place].count += 1
    case .real(let number): reals[number, default: 0] += 1
    case .text, .blob: return false
    }
    count += 1
    return true
  }

  private var result: SQLValue {
    var all = integers.sorted { $0.value < $1.value }.map { (value: SQLValue.integer($0.value), count: $0.count) }
    if !reals.isEmpty {
      all = (all + reals.map { (.real($0), $1) }).sorted { $0.value.number ?? 0 < $1.value.number ?? 0 }
    }
    // The margin keeps 99.9% of 1,000 at 999, where the product is a hair more.
    var rank = Int64((Double(count) * percent / 100 * (1 - 1e-14)).rounded(.up))
    return all.first {
      rank -= $0.count
      return rank <= 0
    }?.value ?? .null
  }
}
