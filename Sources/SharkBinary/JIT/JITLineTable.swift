import SharkModel
import SharkSystem

/// Reads a jitdump's `JIT_CODE_DEBUG_INFO` record: entries of an address, a line, a column and a file name.
struct JITLineTable {
  typealias Place = (offset: Int, chain: [SourceLocation])

  private let function: Function
  private let name: JITName
  /// The address that the entries give to the code's first byte.
  private let base: UInt64
  private let size: UInt64
  private let isFromV8: Bool

  /// V8 adds the size of the ELF header that `perf inject` puts before the code.
  private static let v8Shift: UInt64 = 64
  /// It stands for the file of the entry before.
  private static let sameFile: [UInt8] = [0xFF]
  /// node 20 writes a file name from memory that it has freed, where `free` has overwritten this many bytes.
  private static let spoiledBytes = 16

  init(of code: JITCode, firstAt address: RuntimeAddress, isFromV8: Bool) {
    function = Function(jitName: code.name)
    name = JITName(code.name)
    base = address.value &+ (isFromV8 ? Self.v8Shift : 0)
    size = code.range.byteCount
    self.isFromV8 = isFromV8
  }

  /// The first place is always at the code's start. A record that makes no sense gives no lines at all.
  func places(in record: ByteReader) -> [Place] {
    let noLine: Place = (0, [SourceLocation(function)])
    // For baseline code, V8 gives offsets into the bytecode as if they were addresses.
    guard !(isFromV8 && name.isBaseline), let found = try? entries(in: record) else { return [noLine] }
    var places = [noLine]
    for place in found {
      if places.last?.offset == place.offset { places.removeLast() }
      if places.last?.chain != place.chain { places.append(place) }
    }
    return places
  }

  private func entries(in record: ByteReader) throws(MalformedData) -> [Place] {
    var fields = record
    try fields.skip(MemoryLayout<UInt64>.size)
    let count = try fields.read(UInt64.self)
    let script = Array(name.scriptPlace?.script.utf8 ?? ""[...].utf8)
    var places: [Place] = []
    var path: String?
    while places.count < count {
      let offset = try fields.read(UInt64.self) &- base
      let line = try fields.read(Int32.self)
      // The column.
      try fields.skip(MemoryLayout<UInt32>.size)
      guard offset <= size else { throw MalformedData("a line is outside its code") }
      let file = isFromV8 ? try v8FileName(&fields) : fields.zeroTerminatedBytes()
      if !file.elementsEqual(Self.sameFile) { path = self.path(file, ownScript: script) }
      let location = path.flatMap { line > 0 ? SourceLocation(function, file: $0, line: UInt32(line)) : nil }
      places.append((Int(offset), [location ?? SourceLocation(function)]))
    }
    return places.sorted { $0.offset < $1.offset }
  }

  /// A spoiled name has zeros in it, so a name ends only where the next entry's address, or the padding, starts.
  private func v8FileName(_ fields: inout ByteReader) throws(MalformedData) -> UnsafeRawBufferPointer {
    let rest = fields.rest
    let places: Range<Int> = rest.indices.dropFirst().dropLast(MemoryLayout<UInt64>.size)
    let nextEntry = places.first { place in
      rest[place - 1] == 0 && rest.loadUnaligned(fromByteOffset: place, as: UInt64.self) &- base <= size
    }
    let length = nextEntry.map { $0 - 1 } ?? rest.count - rest.reversed().prefix { $0 == 0 }.count
    try fields.skip(nextEntry ?? rest.count)
    return UnsafeRawBufferPointer(rebasing: rest[..<length])
  }

  /// Nil where the file cannot be told.
  private func path(_ file: UnsafeRawBufferPointer, ownScript: [UInt8]) -> String? {
    var text = String(validating: file, as: UTF8.self)
    if text?.unicodeScalars.contains(where: \.isControlCode) != false {
      let isOwn =
        file.count == ownScript.count
        && file.dropFirst(Self.spoiledBytes).elementsEqual(ownScript.dropFirst(Self.spoiledBytes))
      text = isFromV8 && isOwn ? String(decoding: ownScript, as: UTF8.self) : nil
    }
    guard let text, !text.isEmpty, file.count <= Limits.nameBytes, text != "<unknown>" else { return nil }
    return JITName.path(ofScript: text)
  }
}
