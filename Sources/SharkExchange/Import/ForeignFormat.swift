import SharkModel

/// A format of another tool that Shark knows, and does not read.
struct ForeignFormat {
  /// With its article.
  let title: String
  var advice = Import.formats

  func refusal(of name: String) -> Failure { Failure("cannot import \(name): it is \(title).", advice) }
}

extension ForeignFormat {
  private static let asProto = "Convert it with: go tool pprof -proto -output FILE.pb.gz PROGRAM FILE"

  /// `lines` are the first ones of a text, with no comments or blank ones.
  init?(ofLines lines: [String]) {
    guard let first = lines.first, !first.has(";") else { return nil }
    func any(_ prefix: String) -> Bool { lines.contains { $0.hasPrefix(prefix) } }
    if first.has(" profile: total ") || first.hasPrefix("heap profile:") && first.has("@ heap/") {
      self.init(title: "one of Go's text profiles", advice: "Get it again without debug=1, which gives pprof's format.")
    } else if ["contention", "mutex", "threadz", "heapz", "symbol"].contains(where: { first.hasPrefix("--- " + $0) }) {
      self.init(title: "one of pprof's old text formats", advice: Self.asProto)
    } else if first.hasPrefix("heap_v2/") {
      self.init(title: "a heap profile of jemalloc's", advice: "Convert it with: jeprof --collapsed PROGRAM FILE")
    } else if first.hasPrefix("PeriodType: ") || any("Showing nodes accounting for ") || any("-----------+---") {
      self.init(title: "a report that pprof printed", advice: "Import the profile that it was made from.")
    } else if any("time_unit: ") && any("snapshot=") {
      self.init(title: "massif's output", advice: "Record the program with: shark record --config malloc-trace")
    } else if first.hasPrefix("v8-version,") {
      self.init(title: "V8's log", advice: "Record the program with: node --cpu-prof")
    } else if lines.contains(where: { $0.hasPrefix("@") && $0.hasSuffix("[") }) {
      self.init(title: "bpftrace's output", advice: "Fold it with FlameGraph's stackcollapse-bpftrace.pl.")
    } else {
      return nil
    }
  }
}
