import SharkSystem

/// Reads a file that another process is appending to, a block at a time.
struct GrowingFile {
  let file: FileDescriptor
  /// As it was at the last `look`.
  private(set) var size = 0
  private var block: [UInt8] = []
  private var blockStart = 0

  private static let blockSize = 256 << 10

  init(_ file: FileDescriptor) { self.file = file }

  /// Returns what is wrong with the file, if it can no longer be read.
  mutating func look() -> String? {
    guard let status = try? file.status() else { return "cannot be read" }
    if status.size == size { return nil }
    guard status.size > size else { return "was cut back while it was being read" }
    guard !file.isMostlyHoles else { return "is mostly holes" }
    size = Int(status.size)
    return nil
  }

  /// Up to `count` bytes from `offset`; fewer only where the file ends.
  mutating func bytes(at offset: Int, count: Int) -> ArraySlice<UInt8> {
    let end = min(size, offset + count)
    guard offset < end else { return [] }
    if offset < blockStart || end > blockStart + block.count {
      block = (try? file.read(upTo: min(size - offset, max(count, Self.blockSize)), at: offset)) ?? []
      blockStart = offset
    }
    return block.dropFirst(offset - blockStart).prefix(end - offset)
  }
}
