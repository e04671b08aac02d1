import SharkModel
import SharkSystem

/// `CODE` and `SRCE` chunks: machine code and source files that were embedded.
enum EmbeddedChunks {
  /// Functions share a chunk, so that they compress together.
  static func encode(_ functions: [MachineCode]) -> [Chunk] {
    var (chunks, message) = ([Chunk](), MessageWriter())
    for (index, code) in functions.enumerated() {
      message.putMessage(1) { put(code, into: &$0) }
      guard message.bytes.count > 4 << 20 || index == functions.count - 1 else { continue }
      chunks.append(Chunk(.code, exchange(&message, with: MessageWriter()).bytes, isRequired: false))
    }
    return chunks
  }

  static func encode(_ session: Session) -> [Chunk] {
    encode(session.code)
      + session.sources.map { source in
        var message = MessageWriter()
        message.put(1, text: source.path)
        message.put(2, bytes: source.bytes)
        message.put(3, unsigned: source.isStale ? 1 : nil)
        return Chunk(.source, message.bytes, isRequired: false)
      }
  }

  private static func put(_ code: MachineCode, into message: inout MessageWriter) {
    message.putMessage(1, code.image.encode)
    message.put(2, unsigned: code.start.value)
    message.put(3, bytes: code.bytes)
    for (offset, chain) in code.places {
      message.putMessage(4) { place in
        place.put(1, unsigned: offset)
        for location in chain {
          place.putItem(2, location.function.name.utf8)
          place.put(3, text: location.file)
          place.put(4, unsigned: location.line)
        }
      }
    }
    for (address, name) in code.targets.sorted(by: <) {
      message.put(5, unsigned: address)
      message.putItem(6, name.utf8)
    }
  }

  static func decodeCode(_ payload: ByteReader) throws(MalformedData) -> [MachineCode] {
    var all: [MachineCode] = []
    try payload.forEachField { entry throws(MalformedData) in
      var (code, target) = (MachineCode(image: .blank, start: FileAddress(0), bytes: []), UInt64(0))
      try entry.contents.forEachField { field throws(MalformedData) in
        switch field.number {
        case 1: try field.contents.forEachField { part throws(MalformedData) in try code.image.decode(part) }
        case 2: code.start = FileAddress(field.unsigned)
        case 3: code.bytes = Array(field.contents.rest.prefix(Limits.functionBytes))
        case 4: code.places.append(try place(field.contents))
        case 5: target = field.unsigned
        case 6: code.targets[target] = field.text
        default: break
        }
      }
      if entry.number == 1 { all.append(code) }
    }
    return all
  }

  private static func place(_ message: ByteReader) throws(MalformedData) -> (offset: Int, chain: [SourceLocation]) {
    var (offset, chain) = (0, [SourceLocation]())
    try message.forEachField { field throws(MalformedData) in
      switch field.number {
      case 1: offset = try field.integer()
      case 2: chain.append(SourceLocation(Function(name: field.text)))
      case 3 where !chain.isEmpty: chain[chain.count - 1].file = field.text
      case 4 where !chain.isEmpty: chain[chain.count - 1].line = try field.integer()
      default: break
      }
    }
    return (offset, chain)
  }

  static func decodeSource(_ payload: ByteReader) throws(MalformedData) -> SourceText {
    var source = SourceText(path: "", bytes: [], isStale: false)
    try payload.forEachField { field throws(MalformedData) in
      switch field.number {
      case 1: source.path = field.text
      case 2: source.bytes = Array(field.contents.rest)
      case 3: source.isStale = field.unsigned != 0
      default: break
      }
    }
    return source
  }
}
