import SharkSession
import SharkSystem

/// The chunks of a session file, to change and put together again with right checksums.
struct Chunks {
  var all: [(kind: String, payload: [UInt8])] = []
  private let preamble: [UInt8]

  init(_ bytes: [UInt8]) {
    preamble = Array(bytes[..<12])
    var offset = preamble.count
    while offset < bytes.count {
      let sizes = [8, 12].map { field in
        bytes.withUnsafeBytes { Int($0.loadUnaligned(fromByteOffset: offset + field, as: UInt32.self)) }
      }
      let payload = Zstandard().decompress(Array(bytes[(offset + 20)...].prefix(sizes[0])), size: sizes[1]) ?? []
      all.append((String(decoding: bytes[offset..<offset + 4], as: UTF8.self), payload))
      offset += 20 + sizes[0]
    }
  }

  var bytes: [UInt8] {
    get throws {
      let zstd = Zstandard()
      return try all.reduce(preamble) { try $0 + Chunk(ChunkKind($1.kind), $1.payload).encoded(with: zstd) }
    }
  }

  func without(_ kind: String) -> Chunks {
    var rest = self
    rest.all.removeAll { $0.kind == kind }
    return rest
  }
}
