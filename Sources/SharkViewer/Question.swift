import SharkAnalysis
import SharkModel
import SharkReport

/// What the page asks. Each endpoint reads the members that it needs.
struct Question: Decodable {
  /// Which file.
  var side: Int?
  /// Flags of `shark report`, each as its name and its value.
  var flags: [[String]]?
  var view: String?
  var path: [UInt32]?
  var search: String?
  var sort: String?
  /// Whether the path goes on along the heaviest branches.
  var extends: Bool?
  /// The first level of the path whose rows are wanted.
  var level: Int?
  var offset: Int?
  var count: Int?
  var open: [Int]?
  var width: Int?
  var from: Int64?
  var to: Int64?
  var thread: Int?
  var symbol: String?
  var library: String?
  var color: String?
  var tier: String?

  var labels: [LabelID] { (path ?? []).map(LabelID.init(rawValue:)) }
  var pixels: Int { min(max(width ?? 1000, 1), 10_000) }

  /// The rows, lanes or levels that are drawn.
  var window: Range<Int> {
    let first = min(max(offset ?? 0, 0), 1 << 40)
    return first..<first + min(max(count ?? 100, 0), 2000)
  }

  var times: Range<Int64> {
    let start = min(max(from ?? 0, 0), Nanoseconds.never.count)
    return start..<min(max(to ?? .max, start + 1), Nanoseconds.never.count + 1)
  }

  func keepingFlags(where isKept: (String) -> Bool) -> Question {
    var other = self
    other.flags = flags?.filter { isKept($0.first ?? "") }
    return other
  }

  /// Without the flags that were chosen for another series than the view's.
  func suiting(_ view: View) -> Question {
    keepingFlags { name in
      // Some advice is about the standard library, which the page starts by charging.
      let charges = [MiningStep.chargeStandardLibrary, .chargeInlinedStandardLibrary]
      if view.name == "advice" && charges.contains(where: { $0.flag == name }) { return false }
      guard view.hasStacks else { return ["from", "to", "where", "equation", "during", "slower-than"].contains(name) }
      return view.series == nil && !["trace", "timeline", "summary"].contains(view.name)
        || !["series", "weight"].contains(name)
    }
  }
}
