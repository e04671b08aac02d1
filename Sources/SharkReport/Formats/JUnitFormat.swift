import SharkModel

extension Format {
  /// A test case for each benchmark, with its text report as its output.
  static let junit = Format(name: "junit", extensions: ["xml"], medium: .reader, contents: [.comparison]) {
    report, display, output throws(Failure) in
    let results = report.parts.map(\.result)
    let failures = results.count { $0.standing == .failed && $0.isGated }
    let errors = results.count { $0.standing == .error || $0.standing == .interrupted }
    let counts = "tests=\"\(results.count)\" failures=\"\(failures)\" errors=\"\(errors)\""
    try output.line("<?xml version=\"1.0\" encoding=\"UTF-8\"?>")
    try output.line("<testsuites name=\"shark\" \(counts)>")
    try output.line("  <testsuite name=\"shark\" \(counts) skipped=\"0\">")
    for part in report.parts { try part.write(asTestCaseTo: &output, display: Display(width: display.width)) }
    if !report.notices.isEmpty {
      try output.line("    <system-err>\(report.notices.map(\.xml).joined(separator: "\n"))</system-err>")
    }
    try output.line("  </testsuite>")
    try output.line("</testsuites>")
  }
}

extension Report.Part {
  fileprivate func write(asTestCaseTo output: inout Output, display: Display) throws(Failure) {
    var written: [UInt8] = []
    var text = Output { written += $0 }
    try report?.write(asTextTo: &text, display: display)
    var lines = String(decoding: written + text.bytes, as: UTF8.self).split(
      separator: "\n", omittingEmptySubsequences: false
    ).map(String.init)
    if case .failure(let failure) = result.outcome { lines = [failure.message] + failure.advice }
    let body = lines.map(\.xml).joined(separator: "\n")

    let name = result.name.isEmpty ? "\(result.sides.before) → \(result.sides.after)" : result.name
    let runs = result.comparison?.pairing.session.runs ?? []
    let seconds = runs.reduce(0) { $0 + Double(($1.wallTime ?? $1.duration)?.count ?? 0) / 1e9 }
    try output.line("    <testcase classname=\"shark\" name=\"\(name.xml)\" time=\"\(seconds.fixed(3))\">")
    let element =
      switch result.standing {
      case .failed where result.isGated: "failure"
      case .error, .interrupted: "error"
      default: "system-out"
      }
    let message = element == "system-out" ? "" : " message=\"\(result.reasons.joined(separator: "; ").xml)\""
    try output.line("      <\(element)\(message)>\(body)</\(element)>")
    try output.line("    </testcase>")
  }
}
