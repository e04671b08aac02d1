import SharkModel
import SharkSystem

/// The framing of a session file. `docs/session-format.md` is its specification.
package enum SessionFormat {
  /// As in PNG, the high bit and the line ends show up a transfer that took the file for text.
  package static let magic: [UInt8] = [0x89, 0x53, 0x48, 0x4B, 0x0D, 0x0A, 0x1A, 0x0A]
  package static let version: UInt32 = 1

  static var preamble: [UInt8] {
    var bytes = magic
    bytes.append(littleEndian: version)
    return bytes
  }
}

package struct ChunkKind: Hashable, Sendable {
  let code: UInt32

  init(code: UInt32) { self.code = code }
  package init(_ letters: String) { code = letters.utf8.reversed().reduce(0) { $0 << 8 | UInt32($1) } }

  static let segment = ChunkKind("SEGM")
  static let descriptions = ChunkKind("DESC")
  static let frames = ChunkKind("FRAM")
  static let stacks = ChunkKind("STAK")
  static let events = ChunkKind("EVNT")
  static let openEvents = ChunkKind("OPEN")
  static let index = ChunkKind("INDX")
  static let joins = ChunkKind("JOIN")
  static let names = ChunkKind("NAME")
  static let code = ChunkKind("CODE")
  static let source = ChunkKind("SRCE")
  static let note = ChunkKind("NOTE")
  static let end = ChunkKind("DONE")

  var letters: String { withUnsafeBytes(of: code) { String(decoding: $0, as: UTF8.self) } }
}

/// One checksummed, compressed piece of a session file.
package struct Chunk {
  let kind: ChunkKind
  /// Whether a reader that does not know the kind must refuse the file.
  let isRequired: Bool
  let payload: [UInt8]

  static let headerSize = 20
  /// The part of the header before the checksum, which that covers.
  static let checkedHeaderSize = 16

  package init(_ kind: ChunkKind, _ payload: [UInt8] = [], isRequired: Bool = true) {
    self.kind = kind
    self.payload = payload
    self.isRequired = isRequired
  }

  package func encoded(with zstd: Zstandard) throws(Failure) -> [UInt8] {
    // Names are most of a session, and repay the slower level. Bulk tables and floods of events do not.
    let level: Int32 = kind != .names && payload.count > (kind == .events ? 1 << 15 : 1 << 18) ? 1 : 5
    guard payload.count <= Limits.chunkBytes, var stored = payload.isEmpty ? [] : zstd.compress(payload, level: level)
    else {
      throw Failure("cannot compress \(WeightUnit.bytes.describe(Int64(payload.count))) of session data at once.")
    }
    if case let missing = payload.count / Limits.chunkRatio - stored.count, missing > 0 {
      // A skippable frame: RFC 8878, 3.1.2.
      for word in [0x184D_2A50, UInt32(missing)] { stored.append(littleEndian: word) }
      stored += repeatElement(0, count: missing)
    }
    var bytes: [UInt8] = []
    for word in [kind.code, isRequired ? 1 : 0, UInt32(stored.count), UInt32(payload.count)] {
      bytes.append(littleEndian: word)
    }
    bytes.append(littleEndian: Compression.checksum(stored, after: Compression.checksum(bytes)))
    return bytes + stored
  }
}
