/// One compiled function, with all that is needed to show it.
package struct MachineCode: Sendable {
  package var image: Image
  package var start: FileAddress
  package var bytes: [UInt8]
  /// Where the source position changes: the function, and those inlined there. It is empty with no DWARF.
  package var places: [(offset: Int, chain: [SourceLocation])] = []
  /// The names of what it calls or jumps to outside itself, by the address of the code or of the slot that holds it.
  package var targets: [UInt64: String] = [:]

  package init(image: Image, start: FileAddress, bytes: [UInt8]) {
    (self.image, self.start, self.bytes) = (image, start, bytes)
  }

  package func contains(_ address: FileAddress) -> Bool { address.value &- start.value < bytes.count }
  package func isSame(as other: MachineCode) -> Bool {
    start == other.start && image == other.image && bytes == other.bytes
  }

  package func chain(at offset: Int) -> [SourceLocation] { places.last(atOrBefore: offset, by: \.offset)?.chain ?? [] }
}

package struct SourceText: Sendable {
  /// As the debug information has it.
  package var path: String
  package var bytes: [UInt8]
  /// Whether it was written after the binary.
  package var isStale: Bool

  package init(path: String, bytes: [UInt8], isStale: Bool) {
    (self.path, self.bytes, self.isStale) = (path, bytes, isStale)
  }
}

/// What `--embed` takes.
package enum Embedding: String, CaseIterable, Sendable { case source, code }

extension WeightColumn {
  /// A finding's severity, times four for each loop that it is in.
  package static let score = WeightColumn(name: "score", unit: .count)
}

extension Series {
  /// The two series of a static analysis. A finding's name is its rule.
  package static let findings = Series(name: "findings", kind: .findings, columns: [.count, .score], details: [.name])
  package static let functions = Series(name: "functions", kind: .functions, columns: [.count, .bytes])
}
