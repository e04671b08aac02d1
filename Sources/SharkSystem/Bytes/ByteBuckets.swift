import SharkModel

/// Numbered lists of bytes that grow at their ends. Once they outgrow a budget together, they move to a temporary file
/// with no name, so any amount can be sorted into them in bounded memory.
package struct ByteBuckets: Sendable {
  private var held: [[UInt8]] = []
  private var heldCount = 0
  /// For each bucket, its pieces in the file.
  private var spilled: [[Range<Int>]] = []
  private var file: FileDescriptor?
  private var fileSize = 0
  private let budget: Int

  package init(budget: Int = 16 << 20) { self.budget = budget }

  /// What one call adds is never split between two pieces.
  package mutating func append(_ bytes: some Collection<UInt8>, to bucket: Int) throws(Failure) {
    while held.count <= bucket {
      held.append([])
      spilled.append([])
    }
    held[bucket] += bytes
    heldCount += bytes.count
    if heldCount > budget { try spill() }
  }

  package func pieceCount(of bucket: Int) -> Int { bucket < held.count ? spilled[bucket].count + 1 : 0 }

  package func piece(_ index: Int, of bucket: Int) throws(Failure) -> [UInt8] {
    guard let file, index < spilled[bucket].count else { return held[bucket] }
    let range = spilled[bucket][index]
    return try attempt("read a temporary file") { () throws(SystemError) in
      try file.read(upTo: range.count, at: range.lowerBound)
    }
  }

  private mutating func spill() throws(Failure) {
    do throws(SystemError) {
      let file = if let file { file } else { try FileDescriptor(namelessIn: Files.temporaryFolder) }
      self.file = file
      for bucket in held.indices where !held[bucket].isEmpty {
        let bytes = exchange(&held[bucket], with: [])
        try file.write(bytes)
        spilled[bucket].append(fileSize..<fileSize + bytes.count)
        fileSize += bytes.count
      }
      heldCount = 0
    } catch {
      throw Failure(
        "cannot write a temporary file in \(Files.temporaryFolder): \(error.reason).",
        "Set TMPDIR to a folder that has room.")
    }
  }
}

extension Files {
  package static var temporaryFolder: String { Machine.environment("TMPDIR") ?? "/tmp" }
}
