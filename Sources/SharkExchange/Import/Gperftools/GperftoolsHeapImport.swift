import Glibc
import SharkModel
import SharkSymbols
import SharkSystem

/// Reads a heap profile of gperftools. Each line is `OBJECTS: BYTES [OBJECTS: BYTES] @ ADDRESS…`, of what is in use and of
/// all that was allocated. The heading has their sums, and the memory map follows.
struct GperftoolsHeapImport {
  private var draft: SessionDraft
  private let thread: ThreadID
  private var names: MappedNames
  private var sums = StackSums(columnCount: Self.columns.count)
  /// In a sampled profile, the mean of the bytes between two samples.
  private var rate: Double?
  /// The bytes in use that the heading has, and no line yet.
  private var unlistedBytes: UInt64 = 0

  private static let format = "a heap profile of gperftools"
  private static let heading = "heap profile:"
  private static let mapsHeading = "MAPPED_LIBRARIES:"
  /// Named and ordered as by pprof.
  private static let columns = ["alloc", "inuse"].flatMap {
    [WeightColumn(name: $0 + "_objects", unit: .count), WeightColumn(name: $0 + "_space", unit: .bytes)]
  }

  static func isOne(_ lines: [String]) -> Bool { lines.first?.hasPrefix(heading) == true }

  private init(name: String, names: MappedNames) {
    self.names = names
    draft = SessionDraft(name: name, format: "gperftools")
    thread = draft.addThread()
  }

  static func read(_ text: [UInt8], name: String, binaries: StoredBinaries) throws(Failure) -> Import {
    try text.reading { reader throws(Failure) in
      let text = reader.rest
      guard let mark = TextLines(text).first(where: { $0.line.trimmed.elementsEqual(mapsHeading.utf8) })?.line else {
        throw Import.damaged(name, format: format, because: "it ends before its memory map, which its names need")
      }
      var heap = GperftoolsHeapImport(name: name, names: MappedNames(maps: text[mark.endIndex...], binaries: binaries))
      var skipped = SkippedLines()
      var lineCount = 0
      for (number, whole) in TextLines(UnsafeRawBufferPointer(rebasing: text[..<mark.startIndex])) {
        guard case let line = whole.trimmed, !line.isEmpty, line.first != UInt8(ascii: "#") else { continue }
        lineCount += 1
        if !heap.read(line) { skipped.add(number, because: "is not four counts and a stack") }
      }
      try skipped.refuseIfMost(of: lineCount, name: name)
      if heap.sums.isEmpty { throw Import.damaged(name, format: format, because: "it has no allocations") }
      heap.draft.run.warnings += binaries.warnings(for: heap.draft.session.images)
      let missing = WeightUnit.bytes.describe(Weight(heap.unlistedBytes).whole)
      let series = heap.sums.series(Series(name: "samples", kind: .plain, columns: columns))
      return Import(
        heap.draft.finish(with: [series]), skipped: skipped,
        damage: heap.unlistedBytes == 0 ? nil : "lacks the stacks of \(missing) that its heading counts")
    }
  }

  /// Returns whether it could.
  private mutating func read(_ line: TextSlice) -> Bool {
    let isHeading = line.starts(with: Self.heading.utf8)
    let halves = line.dropFirst(isHeading ? Self.heading.count : 0).split(
      separator: UInt8(ascii: "@"), maxSplits: 1, omittingEmptySubsequences: false)
    let counts = halves[0].split { $0.isBlank || ":[]".utf8.contains($0) }.map(\.unsigned)
    guard halves.count == 2, counts.count == 4, case let counts = counts.compactMap(\.self), counts.count == 4 else {
      return false
    }
    if isHeading {
      unlistedBytes = counts[1]
      noteRate(of: halves[1].trimmed.text)
      return true
    }
    let words = halves[1].split(whereSeparator: \.isBlank)
    let addresses = words.compactMap(\.unsigned)
    guard addresses.count == words.count else { return false }
    unlistedBytes -= min(unlistedBytes, counts[1])
    let stack = names.stack(of: addresses, wasInterrupted: false, in: &draft)
    let weights = unsampled(objects: counts[2], bytes: counts[3]) + unsampled(objects: counts[0], bytes: counts[1])
    for (column, weight) in weights.enumerated() { sums.add(weight, to: column, of: stack, on: thread) }
    return true
  }

  private mutating func noteRate(of kind: String) {
    let parts = kind.split(separator: "/")
    guard parts.count == 2, parts[0].hasSuffix("_v2"), let bytes = UInt64(parts[1]), bytes > 1 else { return }
    rate = Double(bytes)
    draft.run.warnings = ["Its allocations were sampled, so their weights are estimates."]
  }

  /// A block is sampled with the chance that one of its bytes is.
  private func unsampled(objects: UInt64, bytes: UInt64) -> [Weight] {
    guard let rate, objects > 0, bytes > 0 else { return [Weight(objects), Weight(bytes)] }
    let chance = -expm1(-Double(bytes) / Double(objects) / rate)
    return [objects, bytes].map { Weight(Double($0) / chance) ?? .zero }
  }
}
