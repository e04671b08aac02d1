import SharkSystem

/// The `.debug_cu_index` of a DWARF package, which says where each unit's part of each section is: DWARF 5, 7.3.5.
struct PackageIndex {
  struct Part {
    /// Such as `info`, for `.debug_info.dwo`.
    let section: String
    let range: Range<Int>
  }

  /// By the unit's ID.
  private(set) var units: [UInt64: [Part]] = [:]

  /// The `DW_SECT_` numbers of the sections that names need. Version 2 is GNU's, for DWARF 4, and has macros at 8.
  private static func sections(inVersion version: UInt32) -> [UInt32: String]? {
    let common: [UInt32: String] = [1: "info", 3: "abbrev", 4: "line", 6: "str_offsets"]
    return version == 2 ? common : version == 5 ? common.merging([8: "rnglists"]) { $1 } : nil
  }

  init(_ bytes: UnsafeRawBufferPointer) throws(MalformedData) {
    var reader = ByteReader(bytes)
    guard let names = Self.sections(inVersion: try reader.read()) else { throw MalformedData("an unknown version") }
    let columnCount = Int(try reader.read(UInt32.self))
    let rowCount = Int(try reader.read(UInt32.self))
    let slotCount = Int(try reader.read(UInt32.self))
    guard columnCount <= Self.mostColumns else { throw MalformedData("too many sections") }
    var identifiers = ByteReader(try reader.take(slotCount, of: 8))
    var rows = ByteReader(try reader.take(slotCount, of: 4))
    let columns = try reader.take(columnCount, of: 4)
    let offsets = try reader.take(rowCount * columnCount, of: 4)
    let sizes = try reader.take(rowCount * columnCount, of: 4)
    func word(_ index: Int, of table: UnsafeRawBufferPointer) -> UInt32 {
      table.loadUnaligned(fromByteOffset: 4 * index, as: UInt32.self)
    }
    for _ in 0..<slotCount {
      let identifier: UInt64 = try identifiers.read()
      // Rows count from 1, and an empty slot has 0.
      let row = Int(try rows.read(UInt32.self)) - 1
      guard (0..<rowCount).contains(row) else { continue }
      units[identifier] = (0..<columnCount).compactMap { column in
        let start = Int(word(row * columnCount + column, of: offsets))
        let size = Int(word(row * columnCount + column, of: sizes))
        return names[word(column, of: columns)].map { Part(section: $0, range: start..<start + size) }
      }
    }
  }

  private static let mostColumns = 16
}
