import SharkModel
import SharkSystem

/// What a Go program knows of its own code, which stripping leaves in place: `.gopclntab`, as Go 1.18 and later write it.
/// The layouts are those of `pcHeader`, `moduledata`, `_func` and `inlinedCall` in Go's runtime.
package struct GoTable {
  /// A line in a function.
  package struct Place {
    package let function: String
    package let file: String
    package let line: UInt32
  }

  /// The offsets that differ between versions.
  private struct Layout {
    /// In `_func`, where the tables of offsets start. The byte before them is the count of the second.
    let functionSize: Int
    /// In `moduledata`, of `gofunc`.
    let functionDataBase: Int
    let inlinedCallSize: Int
    let inlinedName: Int
    let inlinedParent: Int

    static let byMagic: [UInt32: Layout] = [
      0xFFFF_FFF0: Layout(
        functionSize: 40, functionDataBase: 38 * 8, inlinedCallSize: 20, inlinedName: 12, inlinedParent: 16),
      0xFFFF_FFF1: Layout(
        functionSize: 44, functionDataBase: 40 * 8, inlinedCallSize: 16, inlinedName: 4, inlinedParent: 8),
    ]
  }

  /// Of `pcHeader`.
  private enum Header: Int {
    case functionCount = 8
    case textStart = 24
    case names = 32
    case units = 40
    case files = 48
    case values = 56
    case functions = 64
  }

  /// Of `_func`.
  private enum Field: Int {
    case name = 4
    case stackPointers = 16
    case files = 20
    case lines = 24
    case valueTableCount = 28
    case unit = 32
  }

  /// A `_func`, by its offset in the table.
  private struct Entry {
    let code: Range<UInt64>
    let offset: Int
  }

  private let elf: ElfFile
  private let table: UnsafeRawBufferPointer
  private let layout: Layout
  private let text: UInt64
  /// Nil where the program's `moduledata` was not found, and then inlined functions are not known.
  private let functionData: UnsafeRawBufferPointer?

  private static let textInModule = 22 * 8
  private static let inlinedIndexTable = 2
  private static let inlinedCallsData = 3
  private static let deepestInlining = 100

  package init?(_ elf: ElfFile) {
    // Byte 7 is the size of a pointer.
    guard let section = elf.sections.first(where: { $0.name.hasSuffix(".gopclntab") }),
      case let table = elf.bytes(of: section),
      let layout = table[0, UInt32.self].flatMap({ Layout.byMagic[$0] }), table[7, UInt8.self] == 8,
      let names = table[Header.names.rawValue, UInt64.self]
    else { return nil }
    let module = Self.module(in: elf, startingWith: section.addresses.lowerBound, section.addresses.lowerBound &+ names)
    guard let text = module?[Self.textInModule, UInt64.self] ?? table[Header.textStart.rawValue, UInt64.self], text != 0
    else { return nil }
    self.elf = elf
    self.table = table
    self.layout = layout
    self.text = text
    functionData = module?[layout.functionDataBase, UInt64.self].flatMap(elf.bytes(from:))
  }

  /// `moduledata` starts with pointers to the table, and to its names.
  private static func module(in elf: ElfFile, startingWith first: UInt64, _ second: UInt64) -> UnsafeRawBufferPointer? {
    for bytes in [".go.module", ".noptrdata"].compactMap(elf.section(named:)).map(elf.bytes(of:)) {
      let offsets = stride(from: 0, to: bytes.count, by: 8)
      guard
        let offset = offsets.first(where: { bytes[$0, UInt64.self] == first && bytes[$0 + 8, UInt64.self] == second })
      else { continue }
      return UnsafeRawBufferPointer(rebasing: bytes[offset...])
    }
    return nil
  }

  package func extent(around address: FileAddress) -> Range<UInt64>? { entry(at: address)?.code }

  /// How far the function has moved the stack pointer down at `address`.
  func frameSize(at address: FileAddress) -> Int32? {
    entry(at: address).flatMap { value(inTable: field(.stackPointers, of: $0), of: $0, at: address.value) }
  }

  /// The function at `address`, and then each one inlined there.
  package func places(at address: FileAddress) -> [Place] {
    guard let entry = entry(at: address) else { return [] }
    var places: [Place] = []
    var current = address.value
    while places.count < Self.deepestInlining, let call = inlinedCall(at: current, in: entry) {
      places.append(place(named: call.name, at: current, in: entry))
      current = entry.code.lowerBound &+ UInt64(call.parent)
    }
    return [place(named: field(.name, of: entry), at: current, in: entry)] + places.reversed()
  }

  private func place(named name: Int, at address: UInt64, in entry: Entry) -> Place {
    let number = value(inTable: field(.files, of: entry), of: entry, at: address)
    let file = number.flatMap { table[header(.units) + 4 * (field(.unit, of: entry) + Int($0)), UInt32.self] }
    let line = value(inTable: field(.lines, of: entry), of: entry, at: address) ?? 0
    return Place(
      function: string(at: header(.names) + name), file: file.map { string(at: header(.files) + Int($0)) } ?? "",
      line: UInt32(clamping: line))
  }

  /// `parent` is the offset in the function of an instruction that has the call's own place.
  private func inlinedCall(at address: UInt64, in entry: Entry) -> (name: Int, parent: UInt32)? {
    let valueTables = entry.offset + layout.functionSize
    let valueTableCount = field(.valueTableCount, of: entry)
    guard let functionData, valueTableCount > Self.inlinedIndexTable,
      Int(table[valueTables - 1, UInt8.self] ?? 0) > Self.inlinedCallsData,
      let indexTable = table[valueTables + 4 * Self.inlinedIndexTable, UInt32.self],
      let index = value(inTable: Int(indexTable), of: entry, at: address), index >= 0,
      let calls = table[valueTables + 4 * (valueTableCount + Self.inlinedCallsData), UInt32.self]
    else { return nil }
    let call = Int(calls) + Int(index) * layout.inlinedCallSize
    guard let name = functionData[call + layout.inlinedName, UInt32.self],
      let parent = functionData[call + layout.inlinedParent, UInt32.self], parent < entry.code.count
    else { return nil }
    return (Int(name), parent)
  }

  /// The functions are listed in order, each as its offset in the text and that of its `_func`. A last one marks the end.
  private func entry(at address: FileAddress) -> Entry? {
    let list = header(.functions)
    func start(of index: Int) -> UInt64 { text &+ UInt64(table[list + 8 * index, UInt32.self] ?? .max) }
    let count = header(.functionCount)
    let index = (0..<count).partitionPoint { start(of: $0) > address.value } - 1
    guard index >= 0, start(of: index) <= address.value, address.value < start(of: index + 1),
      let offset = table[list + 8 * index + 4, UInt32.self]
    else { return nil }
    return Entry(code: start(of: index)..<start(of: index + 1), offset: list + Int(offset))
  }

  /// A table is pairs of varints: a change of the value, in zigzag, and the instructions for which it then holds.
  private func value(inTable offset: Int, of entry: Entry, at address: UInt64) -> Int32? {
    guard offset != 0, header(.values) + offset < table.count else { return nil }
    var reader = ByteReader(UnsafeRawBufferPointer(rebasing: table[(header(.values) + offset)...]))
    // Byte 6 is the size of the shortest instruction.
    let unit = UInt64(table[6])
    var end = entry.code.lowerBound
    var value: Int64 = -1
    while let change = try? reader.varint(), change != 0 || end == entry.code.lowerBound,
      let length = try? reader.varint()
    {
      value &+= Int64(zigzag: change)
      end &+= length &* unit
      if address < end { return Int32(exactly: value) }
    }
    return nil
  }

  private func header(_ field: Header) -> Int { Int(min(table[field.rawValue, UInt64.self] ?? 0, UInt64(table.count))) }
  private func field(_ field: Field, of entry: Entry) -> Int {
    Int(table[entry.offset + field.rawValue, UInt32.self] ?? 0)
  }

  private func string(at offset: Int) -> String {
    String(decoding: table.dropFirst(offset).prefix(Limits.nameBytes).prefix { $0 != 0 }, as: UTF8.self)
  }
}

extension UnsafeRawBufferPointer {
  /// Nil where it does not lie within the buffer.
  fileprivate subscript<Value: BitwiseCopyable>(offset: Int, type: Value.Type) -> Value? {
    offset >= 0 && offset <= count - MemoryLayout<Value>.size ? loadUnaligned(fromByteOffset: offset, as: type) : nil
  }
}
