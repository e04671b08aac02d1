import SharkModel
import SharkSystem

/// The rows of a series, sorted by some columns that have few values. SQLite's own sorter takes ten times as long.
///
/// Each group's other columns are packed at a byte or two a value, and move to a temporary file as they grow.
final class RowGroups {
  struct Key: Sendable {
    /// That of its column in a page.
    let place: Int
    let isDescending: Bool
    /// The list of a text column.
    let texts: [String]?
  }

  /// The rows of one page that share their keys.
  private struct Part: Sendable {
    let keys: [Int64]
    /// Their number, and then each other column as differences.
    let bytes: [UInt8]
  }

  private let keyPlaces: [Int]
  private let otherPlaces: [Int]
  private var groups: [[Int64]] = []
  private var buckets = ByteBuckets(budget: 4 << 20)
  /// What is still to be given: groups, pieces of the first of those, and bytes of the current piece.
  private var order: ArraySlice<Int> = []
  private var nextPiece = 0
  private var piece: (group: Int, bytes: [UInt8], position: Int) = (0, [], 0)
  private var givenCount: Int64 = 0

  private static let pageRows = 1 << 13

  init(_ blocks: [EventBlock], reader: PageReader, by keys: [Key], checkInterruption: () throws(Failure) -> Void)
    throws(Failure)
  {
    let keyPlaces = keys.map(\.place)
    let otherPlaces = reader.keys.indices.filter { !keyPlaces.contains($0) }
    self.keyPlaces = keyPlaces
    self.otherPlaces = otherPlaces
    let pages = blocks.reader(of: reader.needs) { table throws(Failure) in
      Self.parts(of: try reader.page(of: table, block: 0), keyPlaces, otherPlaces)
    }
    var numbers = Interner<[Int64]>()
    while let parts = try pages.next() {
      try checkInterruption()
      for part in parts { try buckets.append(part.bytes, to: numbers.intern(part.keys).index) }
    }
    groups = numbers.values
    order = groups.indices.sorted { [groups] in Self.precedes(groups[$0], groups[$1], keys: keys) }[...]
  }

  /// The group of each row, counted from zero, and the first row of each group.
  static func number(_ page: Page, by places: [Int]) -> (groups: [UInt32], firstRows: [Int]) {
    var groups = [UInt32](repeating: 0, count: page.count)
    for place in places {
      var (values, pairs) = (IndexMap(), IndexMap())
      for (row, value) in page.columns[place].enumerated() {
        groups[row] = pairs.number(IndexMap.key(groups[row], values.number(UInt64(bitPattern: value))))
      }
    }
    var firstRows: [Int] = []
    for (row, group) in groups.enumerated() where group == firstRows.count { firstRows.append(row) }
    return (groups, firstRows)
  }

  private static func parts(of page: Page, _ keyPlaces: [Int], _ otherPlaces: [Int]) -> [Part] {
    let (groups, firstRows) = number(page, by: keyPlaces)
    // A counting sort: the rows of group N are `sorted[ends[N - 1]..<ends[N]]`.
    var ends = [Int](repeating: 0, count: firstRows.count + 1)
    for group in groups { ends[Int(group) + 1] += 1 }
    for group in firstRows.indices { ends[group + 1] += ends[group] }
    var sorted = [Int](repeating: 0, count: page.count)
    for (row, group) in groups.enumerated() {
      sorted[ends[Int(group)]] = row
      ends[Int(group)] += 1
    }
    return firstRows.enumerated().map { group, first in
      let rows = sorted[(group == 0 ? 0 : ends[group - 1])..<ends[group]]
      var bytes: [UInt8] = []
      bytes.append(varint: UInt64(rows.count))
      for values in otherPlaces.lazy.map({ page.columns[$0] }) {
        var previous: Int64 = 0
        bytes.append(varints: rows) { row in
          defer { previous = values[row] }
          return (values[row] &- previous).zigzag
        }
      }
      return Part(keys: keyPlaces.map { page.columns[$0][first] }, bytes: bytes)
    }
  }

  /// As SQLite orders them: NULL first, and texts by their bytes.
  private static func precedes(_ left: [Int64], _ right: [Int64], keys: [Key]) -> Bool {
    guard let index = keys.indices.first(where: { left[$0] != right[$0] }) else { return false }
    let (first, second) = keys[index].isDescending ? (right[index], left[index]) : (left[index], right[index])
    guard let texts = keys[index].texts, first != .unknown, second != .unknown else { return first < second }
    return texts[Int(first)].utf8.lexicographicallyPrecedes(texts[Int(second)].utf8)
  }

  var pages: PageSource { nextPage }

  private func nextPage() throws(Failure) -> Page? {
    var columns = [[Int64]](repeating: [], count: Set(keyPlaces).count + otherPlaces.count)
    var count = 0
    while count < Self.pageRows, try hasBytes() { count += unpackPart(into: &columns) }
    givenCount += Int64(count)
    return count == 0 ? nil : Page(rowIDs: Array(givenCount - Int64(count)..<givenCount), columns: columns)
  }

  /// Moves on to the next piece where the current one is used up.
  private func hasBytes() throws(Failure) -> Bool {
    while piece.position == piece.bytes.count {
      guard let group = order.first else { return false }
      piece = (group, try buckets.piece(nextPiece, of: group), 0)
      nextPiece += 1
      guard nextPiece == buckets.pieceCount(of: group) else { continue }
      order.removeFirst()
      nextPiece = 0
    }
    return true
  }

  /// Returns the number of its rows.
  private func unpackPart(into columns: inout [[Int64]]) -> Int {
    let (count, position) = piece.bytes.withUnsafeBytes { bytes in
      var reader = ByteReader(UnsafeRawBufferPointer(rebasing: bytes[piece.position...]))
      let count = Int((try? reader.varint()) ?? 0)
      for place in otherPlaces {
        var value: Int64 = 0
        columns[place] += (0..<count).map { _ in
          value &+= (try? reader.signedVarint()) ?? 0
          return value
        }
      }
      return (count, bytes.count - reader.remaining)
    }
    piece.position = position
    for (index, place) in keyPlaces.enumerated() where keyPlaces.firstIndex(of: place) == index {
      columns[place] += repeatElement(groups[piece.group][index], count: count)
    }
    return count
  }
}
