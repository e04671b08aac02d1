import SharkAnalysis
import SharkModel
import SharkReport

/// What an endpoint is asked: the subject that all share, and its own details. Both are read from one JSON object.
@dynamicMemberLookup struct Request<Details: Decodable>: Decodable {
  let subject: Subject
  private let details: Details

  init(from decoder: any Decoder) throws {
    subject = try Subject(from: decoder)
    details = try Details(from: decoder)
  }

  subscript<Value>(dynamicMember member: KeyPath<Details, Value>) -> Value { details[keyPath: member] }
}

/// For an endpoint that needs only a subject.
struct NoDetails: Decodable {}

/// Which file, and which of its events. It is what the page's address holds.
struct Subject: Decodable, Equatable {
  var side: Int?
  /// The file that a diff compares it with.
  var baseline: Int?
  /// Flags of `shark report`, each as its name and its value.
  var flags: [[String]]?

  func keepingFlags(where isKept: (String) -> Bool) -> Subject {
    Subject(side: side, baseline: baseline, flags: flags?.filter { isKept($0.first ?? "") })
  }

  /// A chart shows what is outside the chosen range too.
  var timeless: Subject { keepingFlags { $0 != "from" && $0 != "to" } }

  /// Without the flags that were chosen for another series than the view's.
  func suiting(_ view: View) -> Subject {
    // The page starts by charging the standard library.
    let charges = [MiningStep.chargeStandardLibrary, .chargeInlinedStandardLibrary].map(\.flag)
    return keepingFlags { name in
      if view.has(.readsStandardLibrary) && charges.contains(name) { return false }
      guard view.hasStacks else { return ["from", "to", "where", "equation", "during", "slower-than"].contains(name) }
      return (view.subject == .chosenSeries && !view.has(.choosesItsWeights)) || !["series", "weight"].contains(name)
    }
  }
}

/// A request for some of many rows, lanes or levels.
protocol Paged {
  var offset: Int? { get }
  var count: Int? { get }
}

extension Paged {
  var window: Range<Int> {
    let first = min(max(offset ?? 0, 0), 1 << 40)
    return first..<first + min(max(count ?? 100, 0), 2000)
  }
}

/// A request for a picture.
protocol Drawn {
  var width: Int? { get }
}

extension Drawn {
  var pixels: Int { min(max(width ?? 1000, 1), 10_000) }
}

/// A request about a stretch of time.
protocol Timed {
  var from: Int64? { get }
  var to: Int64? { get }
}

extension Timed {
  var times: Range<Int64> {
    let start = min(max(from ?? 0, 0), Nanoseconds.never.count)
    return start..<min(max(to ?? .max, start + 1), Nanoseconds.never.count + 1)
  }
}

extension Timed where Self: Drawn {
  var columns: Columns { Columns(times: times, count: pixels) }
}

/// A function, or with no symbol all of a library.
protocol AboutFunction {
  var symbol: String? { get }
  var library: String? { get }
}

extension AboutFunction {
  /// As `shark annotate` takes it.
  var function: String { (library.map { $0 + "`" } ?? "") + (symbol ?? "") }
}
