import SharkModel
import SharkSystem

/// Writes a segment's `NAME` chunks. Each brings the strings, libraries and functions that are new to the segment.
struct NameEncoder {
  private var strings = Interner<String>()
  private var libraries = Interner<Library>()
  private var functions = Interner<Function>()

  init() { _ = strings.intern("") }

  mutating func encode(_ names: ArraySlice<FrameName>, segment: Int) -> [UInt8] {
    let known = (strings: strings.values.count, libraries: libraries.values.count, functions: functions.values.count)
    let locations = names.flatMap(\.locations)
    var message = MessageWriter()
    message.put(1, unsigned: segment)

    var previous = -1
    message.putPacked(2, names) { name in
      defer { previous = name.frame.index }
      return Int64(name.frame.index - previous).zigzag
    }
    message.putPacked(3, names) { UInt64($0.locations.count) }
    message.putPacked(4, locations) { location in
      let next = functions.values.count
      let id = functions.intern(location.function).index
      return id == next ? 0 : UInt64(id + 1)
    }
    message.putPacked(5, locations) { number(of: $0.file) }
    message.putPacked(6, locations) { UInt64($0.line) }

    let added = functions.values[known.functions...]
    message.put(7, bytes: Self.terminated(added.lazy.map(\.name)))
    message.putPacked(8, added) { number(of: $0.parameters) }
    message.putPacked(9, added) { $0.library.map { UInt64(libraries.intern($0).index + 1) } ?? 0 }
    message.putPacked(10, added) { number(of: $0.module) }
    message.putPacked(11, added) { number(of: $0.file) }
    message.putPacked(12, added) { UInt64($0.line) }
    message.putPacked(13, added) { UInt64($0.kind.rawValue) }

    let rows = libraries.values[known.libraries...].flatMap {
      [number(of: $0.name), number(of: $0.path), UInt64($0.kind.rawValue)]
    }
    message.putPacked(14, rows) { $0 }
    message.put(15, bytes: Self.terminated(strings.values[known.strings...]))
    return message.bytes
  }

  private mutating func number(of text: String) -> UInt64 { text.isEmpty ? 0 : UInt64(strings.intern(text).rawValue) }

  /// Text ends with 0xFF, which UTF-8 never holds. That compresses better than a length before each.
  private static func terminated(_ texts: some Sequence<String>) -> [UInt8] {
    var bytes: [UInt8] = []
    for var text in texts {
      text.withUTF8 { bytes.append(contentsOf: $0.prefix(Limits.storedNameBytes)) }
      bytes.append(0xFF)
    }
    return bytes
  }
}

enum NameChunk {
  static func decode(_ payload: ByteReader, into names: inout NameTable, _ segments: inout [Segment])
    throws(MalformedData)
  {
    let columns = try Columns(payload)
    guard let number = Int(exactly: columns.number(1)), number < segments.count else { throw .danglingID }
    try decodeTables(columns, into: &names, &segments[number])
    try decodeFrames(columns, into: &names, &segments[number])
  }

  private static func decodeTables(_ columns: Columns, into names: inout NameTable, _ segment: inout Segment)
    throws(MalformedData)
  {
    if segment.strings.isEmpty { segment.strings = [""] }
    var texts = columns[15]
    while !texts.isAtEnd { segment.strings.append(try text(&texts)) }
    let strings = segment.strings
    func string(_ column: inout ByteReader) throws(MalformedData) -> String {
      strings[try column.index(below: strings.count)]
    }

    var rows = columns[14]
    while !rows.isAtEnd {
      let name = try string(&rows)
      let path = try string(&rows)
      segment.libraries.append(
        Library(name: name, path: path, kind: Library.Kind(rawValue: UInt8(clamping: try rows.varint())) ?? .unknown))
    }

    var titles = columns[7]
    var parameters = columns[8]
    var libraries = columns[9]
    var modules = columns[10]
    var files = columns[11]
    var lines = columns[12]
    var kinds = columns[13]
    guard names.functions.count + kinds.remaining <= Limits.tableEntries else { throw .tooManyEntries }
    while !titles.isAtEnd {
      var function = Function(name: try text(&titles))
      function.parameters = try string(&parameters)
      let library = try libraries.index(below: segment.libraries.count + 1)
      function.library = library == 0 ? nil : segment.libraries[library - 1]
      function.module = try string(&modules)
      function.file = try string(&files)
      function.line = UInt32(clamping: try lines.varint())
      function.kind = Function.Kind(rawValue: UInt8(clamping: try kinds.varint())) ?? .named
      segment.functions.append(names.functions.add(function))
    }
  }

  private static func decodeFrames(_ columns: Columns, into names: inout NameTable, _ segment: inout Segment)
    throws(MalformedData)
  {
    var frames = columns[2]
    var lengths = columns[3]
    var functions = columns[4]
    var files = columns[5]
    var lines = columns[6]
    guard names.locations.count + lines.remaining <= Limits.tableEntries else { throw .tooManyEntries }
    var nextNewFunction = segment.functions.count - columns[13].remaining
    var frame: Int64 = -1
    var chain: [NameTable.Location] = []
    while !frames.isAtEnd {
      frame &+= try frames.signedVarint()
      guard frame >= 0, frame < segment.frameCount else { throw .danglingID }
      chain.removeAll(keepingCapacity: true)
      for _ in 0..<(try lengths.varint()) {
        let code = try functions.index(below: segment.functions.count + 1)
        let function = code == 0 ? nextNewFunction : code - 1
        if code == 0 { nextNewFunction += 1 }
        guard segment.functions.indices.contains(function) else { throw .danglingID }
        let path = try files.index(below: segment.strings.count)
        if path != 0 && segment.files[path] == nil { segment.files[path] = names.files.add(segment.strings[path]) }
        let line = UInt32(clamping: try lines.varint())
        chain.append(
          NameTable.Location(function: segment.functions[function], file: segment.files[path] ?? .absent, line: line))
      }
      names.assign(chain, to: FrameID(segment.firstFrame + Int(frame)))
    }
  }

  private static func text(_ column: inout ByteReader) throws(MalformedData) -> String {
    guard let length = column.rest.firstIndex(of: 0xFF) else { throw .endsEarly }
    guard length <= Limits.storedNameBytes else { throw MalformedData("a name is over 1 MiB") }
    return String(decoding: UnsafeRawBufferPointer(rebasing: try column.take(length + 1)[..<length]), as: UTF8.self)
  }
}
