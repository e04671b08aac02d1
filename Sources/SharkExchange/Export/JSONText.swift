import FoundationEssentials
import SharkModel

/// Pieces of JSON, for the exports that are too large to be encoded as a whole.
enum JSONText {
  static func quoted(_ text: String) -> String {
    (try? JSONEncoder().encode(text)).map { String(decoding: $0, as: UTF8.self) } ?? "null"
  }

  static func list(_ items: some Sequence<some CustomStringConvertible>) -> String {
    "[" + items.map(\.description).joined(separator: ",") + "]"
  }

  /// The values are JSON already.
  static func object(_ members: KeyValuePairs<String, String>) -> String {
    "{" + members.map { "\"\($0)\":\($1)" }.joined(separator: ",") + "}"
  }

  /// Writes `"name":[…],` with a cell for each event, a page at a time. Returns how many there were.
  @discardableResult
  static func putColumn(
    _ name: String, of pages: ThreadPages, to emit: @escaping ([UInt8]) throws(Failure) -> Void,
    cell: @escaping (EventTable, _ row: Int, _ number: Int) -> String
  ) throws(Failure) -> Int {
    var count = 0
    var buffer = Array("\"\(name)\":[".utf8)
    try pages { events throws(Failure) in
      for row in 0..<events.count {
        if count > 0 { buffer.append(UInt8(ascii: ",")) }
        buffer += cell(events, row, count).utf8
        count += 1
        if buffer.count > bufferBytes { try emit(exchange(&buffer, with: [])) }
      }
    }
    try emit(buffer + "],".utf8)
    return count
  }

  private static let bufferBytes = 1 << 16
}
