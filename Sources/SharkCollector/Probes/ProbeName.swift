import Glibc
import SharkModel

/// One name in `--probe`: `NAME` or `SCOPE:NAME`, where the name may be a pattern.
struct ProbeName {
  let text: String
  /// A library, a file, the provider of a USDT probe or the group of a tracepoint.
  let scope: String?
  let name: String
  private let expression: RegularExpression?

  init(_ text: String) throws(Failure) {
    self.text = text
    // C++'s `::` and the colons of Swift's labels are part of a name.
    let isExpression = text.hasPrefix("/") && text.hasSuffix("/") && !text.has(":/")
    let head = isExpression ? "" : text.prefix { $0 != ":" && $0 != "(" }
    let rest = text.dropFirst(head.count)
    let hasScope = !head.isEmpty && rest.hasPrefix(":") && !rest.hasPrefix("::")
    scope = hasScope ? String(head) : nil
    name = hasScope ? String(rest.dropFirst()) : text
    guard !name.isEmpty else {
      throw Failure(
        "--probe: '\(text)' lacks a name.", "For example: parse, libc:fsync, or transaction__start..transaction__commit"
      )
    }
    expression = try RegularExpression(between: name)
  }

  /// The begin and the ends of `BEGIN..END`; for any other text, its one name.
  static func list(in text: String) throws(Failure) -> [ProbeName] {
    // Two dots are also in a path, and three in C++'s parameters.
    let isExpression = text.hasPrefix("/") && text.hasSuffix("/")
    let marks: [Range<String.Index>] = text.ranges(of: "..").filter { mark in
      let neighbours: [Character?] = [text[..<mark.lowerBound].last, text[mark.upperBound...].first]
      return !isExpression && !neighbours.contains("/") && !neighbours.contains(".")
    }
    let starts = [text.startIndex] + marks.map(\.upperBound)
    return try zip(starts, marks.map(\.lowerBound) + [text.endIndex]).map { start, end throws(Failure) in
      try ProbeName(String(text[start..<end]).trimmed)
    }
  }

  var isPattern: Bool { expression != nil || (name.contains("*") && !name.contains("(")) }

  func matches(_ other: String) -> Bool {
    expression?.isFound(in: other) ?? (other == name || (isPattern && fnmatch(name, other, 0) == 0))
  }

  func matches(_ entry: ProbeImage.Entry) -> Bool {
    let function = entry.function
    // Swift's names end with their labels.
    return matches(function.name) || name == entry.symbol.name || name == function.name + function.parameters
      || function.name.hasPrefix(name + "(")
  }

  /// `sys/sdt.h` writes two underscores where DTrace has a hyphen.
  func matches(staticProbe other: String) -> Bool { matches(other) || matches(other.replacing("__", with: "-")) }
}
