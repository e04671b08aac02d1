import SharkModel
import SharkSymbols
import SharkSystem

/// Reads a CPU profile of gperftools. Its words, of the size of a pointer, are a header, and then for each stack a count,
/// a depth and the addresses. A count of zero ends them, and the memory map follows as text.
enum GperftoolsCPUImport {
  private static let format = "a CPU profile of gperftools"
  /// The period, in microseconds, and a word of padding come after these.
  private static let headerStart: [UInt8] = [0, 3, 0]
  private static let longestPeriod: UInt64 = 1 << 30

  static func isOne(_ start: [UInt8]) -> Bool { wordSize(of: start) != nil }

  private static func wordSize(of start: [UInt8]) -> Int? {
    [8, 4].first { size in start.starts(with: headerStart.flatMap { [$0] + repeatElement(0, count: size - 1) }) }
  }

  /// The file's words, from its start.
  private struct Words {
    var reader: ByteReader
    let size: Int

    mutating func next() -> UInt64? {
      size == 8 ? try? reader.read(UInt64.self) : (try? reader.read(UInt32.self)).map(UInt64.init)
    }

    /// Nil where the file ends first.
    mutating func record() -> (count: UInt64, addresses: [UInt64])? {
      guard let count = next(), let depth = next(), depth <= reader.remaining / size else { return nil }
      return (count, (0..<depth).compactMap { _ in next() })
    }
  }

  static func read(_ bytes: [UInt8], name: String, binaries: StoredBinaries) throws(Failure) -> Import {
    try bytes.reading { reader throws(Failure) in
      var words = Words(reader: reader, size: wordSize(of: bytes) ?? 8)
      guard let header = words.record(), case let period = header.addresses[1], (1...longestPeriod).contains(period)
      else { throw Import.damaged(name, format: format, because: "its header has no period") }
      var end = words
      while let record = end.record(), record.count > 0 {}
      var names = MappedNames(maps: end.reader.rest[...], binaries: binaries)
      if names.isEmpty {
        throw Failure(
          "cannot import \(name): it is \(format), but it ends before its memory map, which its names need.",
          "gperftools writes that when the program calls exit or ProfilerStop.")
      }
      var draft = SessionDraft(name: name, format: "gperftools")
      let thread = draft.addThread()
      let interval = Nanoseconds.microseconds(Int64(period))
      var sums = StackSums(columnCount: 2)
      while let (count, addresses) = words.record(), count > 0 {
        let stack = names.stack(of: addresses, wasInterrupted: true, in: &draft)
        sums.add(Weight(count), to: 0, of: stack, on: thread)
        sums.add(Weight(Double(count) * Double(interval.count)) ?? .zero, to: 1, of: stack, on: thread)
      }
      if sums.isEmpty { throw Import.damaged(name, format: format, because: "it has no samples") }
      draft.run.warnings = binaries.warnings(for: draft.session.images)
      return Import(draft.finish(with: [sums.series(.timeProfile(period: interval))]))
    }
  }
}
