import SharkModel

/// One way to write a report.
package struct Format: Sendable {
  package enum Content: CaseIterable, Sendable { case table, stacks, comparison, timeline }

  package let name: String
  /// The file name extensions that choose it.
  let extensions: [String]
  let medium: Medium
  /// What it can show, which decides the commands that offer it.
  package var contents = Set(Content.allCases)
  /// The weight to use where the user names none.
  package var preferredWeight: String?
  let write: @Sendable (Report, Display, inout Output) throws(Failure) -> Void

  package static let all: [Format] = [.text, .json, .csv, .markdown, .folded, .svg, .html, .junit]

  package var isOnlyForComparisons: Bool { contents == [.comparison] }
  package var isPicture: Bool { medium == .picture }

  package static func forFile(_ path: String) -> Format? {
    let name = path.baseName.lowercased()
    return all.first { $0.extensions.contains { name.hasSuffix("." + $0) } }
  }

  /// Hands the report to `emit` in pieces, so that a large one is never in memory at once.
  package func render(_ report: Report, display: Display, to emit: @escaping ([UInt8]) throws(Failure) -> Void)
    throws(Failure)
  {
    var output = Output(emit: emit)
    try write(report, display, &output)
    try emit(output.bytes)
  }

  func refusal(of report: Report, because reason: String) -> Failure {
    Failure(
      "the \(report.view) view cannot be written as \(name): \(reason).",
      "Choose another --view, or --format "
        + Self.all.filter { $0.contents.contains(.table) }.map(\.name).joined(separator: ", ") + ".")
  }
}

/// A format's bytes on their way out.
struct Output {
  var bytes: [UInt8] = []
  let emit: ([UInt8]) throws(Failure) -> Void

  mutating func add(_ text: String) {
    var text = text
    text.withUTF8 { bytes.append(contentsOf: $0) }
  }

  mutating func add(_ number: Int64) {
    if number < 0 { bytes.append(UInt8(ascii: "-")) }
    withUnsafeTemporaryAllocation(of: UInt8.self, capacity: 20) { digits in
      var (rest, first) = (number.magnitude, digits.count)
      repeat {
        first -= 1
        digits[first] = UInt8(ascii: "0") + UInt8(truncatingIfNeeded: rest % 10)
        rest /= 10
      } while rest > 0
      bytes.append(contentsOf: UnsafeBufferPointer(rebasing: digits[first...]))
    }
  }

  mutating func line(_ text: String = "") throws(Failure) {
    add(text)
    bytes.append(UInt8(ascii: "\n"))
    guard bytes.count > 1 << 16 else { return }
    try emit(bytes)
    bytes.removeAll(keepingCapacity: true)
  }
}
