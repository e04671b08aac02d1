import SharkSystem

/// What passes between the two ends of a remote recording: a kind, a 32-bit length, and as many bytes.
package struct Packet: Equatable {
  package enum Kind: UInt8 {
    /// To the remote end: the arguments of `record`, each ended by a zero; a signal's number; a sign of life.
    case arguments = 1
    case signal, pulse
    /// From it: the start of a file, with its name; more of that file; its end.
    case fileStart, fileData, fileEnd
    /// The session starts again, since it was written anew; more of the session.
    case sessionStart, sessionData
    /// The command's standard output; the recorder's exit status.
    case output, status
  }

  package let kind: Kind
  package let bytes: [UInt8]

  /// The remote end writes it first. What a login script prints comes before it.
  static let greeting = Array("\0shark-remote-1\0".utf8)
  /// The flag of `record` that makes Shark the remote end.
  package static let flag = "--remote-protocol-1"
  private static let mostBytes = 16 << 20

  init(_ kind: Kind, _ bytes: [UInt8] = []) { (self.kind, self.bytes) = (kind, bytes) }

  var encoded: [UInt8] {
    var header = [kind.rawValue]
    header.append(littleEndian: UInt32(bytes.count))
    return header + bytes
  }

  /// Takes the first packet out of `buffer`, once all of it is there.
  package static func take(from buffer: inout [UInt8]) throws(MalformedData) -> Packet? {
    guard buffer.count >= 5 else { return nil }
    let count = buffer[1..<5].reversed().reduce(0) { $0 << 8 | Int($1) }
    guard let kind = Kind(rawValue: buffer[0]), count <= mostBytes else {
      throw MalformedData("something else than Shark writes to the connection")
    }
    guard buffer.count >= 5 + count else { return nil }
    defer { buffer.removeFirst(5 + count) }
    return Packet(kind, Array(buffer[5..<5 + count]))
  }
}
