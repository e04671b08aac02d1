import SharkModel
import SharkSystem

extension SessionFile {
  /// Stores notes in a finished session. The chunks are copied as they are, so those of a later release survive.
  package static func add(notes: [String], toFileAt path: String) throws(Failure) {
    guard path != "-", FileStatus(path: path)?.isRegular != false else {
      throw Failure("cannot store a note in \(path): it is not a regular file.")
    }
    let file = try SessionFile(path: path)
    if let damage = file.damage {
      throw Failure(
        "cannot store a note in \(path), which \(damage).",
        "Save what it holds as a whole file first: shark merge \(path.shellQuoted) -o NEW.shk")
    }
    let (input, output, zstd) = (try Files.openInput(path), try OutputFile(path), Zstandard())
    // The last chunk marks the end, and has no payload.
    try output.copy(0..<file.byteCount - Chunk.headerSize, of: input, named: path)
    for chunk in SessionWriter.closingChunks(notes: notes) { try output.write(try chunk.encoded(with: zstd)) }
    try output.commit()
  }
}
