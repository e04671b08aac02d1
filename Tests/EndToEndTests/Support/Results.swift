import Foundation
import Testing

/// Folded output, to ask questions of.
struct Stacks: CustomTestStringConvertible {
  let lines: [(frames: [String], weight: Int)]

  init(folded: String) {
    // In the emulator, the loader takes a good part of a short program's time.
    lines = folded.split(separator: "\n").filter { !(isEmulated && $0.hasPrefix("ld-linux")) }.map { line in
      let space = line.lastIndex(of: " ") ?? line.startIndex
      return (line[..<space].split(separator: ";").map(String.init), Int(line[space...].dropFirst()) ?? 0)
    }
  }

  var total: Int { count { _ in true } }

  func count(where test: ([String]) -> Bool) -> Int { lines.filter { test($0.frames) }.reduce(0) { $0 + $1.weight } }

  /// The samples that have these functions, each calling the next directly.
  func count(_ chain: String...) -> Int { count { $0.firstRange(of: chain) != nil } }
  func share(_ chain: String...) -> Double { Double(count { $0.firstRange(of: chain) != nil }) / Double(max(1, total)) }

  var testDescription: String {
    lines.sorted { $0.weight > $1.weight }.prefix(8).map {
      "\n" + $0.frames.suffix(14).joined(separator: ";").prefix(400) + " \($0.weight)"
    }.joined()
  }
}

/// A JSON value. A member that is missing reads as NaN or as empty, so a comparison with it fails.
@dynamicMemberLookup
struct JSON: CustomTestStringConvertible {
  let value: Any?

  init(_ text: String) throws { value = try JSONSerialization.jsonObject(with: Data(text.utf8)) }
  private init(value: Any?) { self.value = value }

  subscript(dynamicMember key: String) -> JSON { JSON(value: (value as? [String: Any])?[key]) }
  subscript(key: String) -> JSON { self[dynamicMember: key] }

  subscript(index: Int) -> JSON { items.indices.contains(index) ? items[index] : JSON(value: nil) }

  var number: Double { (value as? NSNumber)?.doubleValue ?? .nan }
  var text: String { value as? String ?? "" }
  var items: [JSON] { (value as? [Any] ?? []).map { JSON(value: $0) } }

  /// The row with this name.
  func row(_ name: String) -> JSON { self["rows"].items.first { $0["name"].text == name } ?? JSON(value: nil) }

  var testDescription: String { String(String(describing: value ?? "nothing").prefix(600)) }
}

func isNear(_ value: Double, _ expected: Double, within tolerance: Double) -> Bool {
  abs(value - expected) <= tolerance
}
