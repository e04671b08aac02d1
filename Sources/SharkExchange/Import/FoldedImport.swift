import SharkModel
import SharkSystem

/// Reads folded stacks: on each line, frames from root to leaf joined by `;`, then a space and a weight. The difference
/// of two profiles has two weights.
package struct FoldedImport {
  private var draft: SessionDraft
  private let thread: ThreadID
  private var sums: StackSums
  private var skipped = SkippedLines()
  private var frames: [TextKey: FrameID] = [:]
  private var total: Int64 = 0
  /// The lines that were read, those of them that have a `;`, and those of the others that are unlike a function's name.
  private var counts = (lines: 0, withCallers: 0, unlikeNames: 0)

  private static let semicolon = UInt8(ascii: ";")
  /// Past this many lines with no `;` among them, a file may well be something else.
  private static let mostLinesWithoutCallers = 10

  private init(name: String, weightCount: Int) {
    draft = SessionDraft(name: name, format: "folded stacks")
    thread = draft.addThread()
    sums = StackSums(columnCount: weightCount)
  }

  /// `text` is UTF-8.
  package static func read(_ text: [UInt8], name: String) throws(Failure) -> Import {
    try text.reading { reader throws(Failure) in
      let lines = TextLines(reader.rest).lazy.map { ($0.number, content(of: $0.line)) }.filter { !$0.1.isEmpty }
      let weightCounts = lines.lazy.map { weightCount(of: $0.1) }.filter { $0 > 0 }
      let isDifference = !weightCounts.contains(1) && weightCounts.contains(2)
      var folded = FoldedImport(name: name, weightCount: isDifference ? 2 : 1)
      for (number, line) in lines {
        if let reason = folded.read(line) { folded.skipped.add(number, because: reason) }
        guard folded.total <= Limits.totalWeight, folded.draft.stackCount <= Limits.tableEntries else {
          throw Failure(
            "cannot import \(name): by line \(number), it has over 2^61 samples or \(Limits.tableEntries.grouped) stack frames.",
            "Scale the weights down, or split the file.")
        }
      }
      return try folded.finish(name: name)
    }
  }

  /// Empty for a comment. Files that were joined end to end have a byte order mark at the start of a line.
  private static func content(of line: TextSlice) -> TextSlice {
    let rest = (line.starts(with: [0xEF, 0xBB, 0xBF]) ? line.dropFirst(3) : line).trimmed
    return rest.first == UInt8(ascii: "#") || rest.starts(with: "//".utf8) ? rest.prefix(0) : rest
  }

  private static func takeLastWord(of text: inout TextSlice) -> TextSlice {
    let word = text[(text.lastIndex(where: \.isBlank).map { $0 + 1 } ?? text.startIndex)...]
    text = text[..<word.startIndex].trimmed
    return word
  }

  /// How many numbers the line ends in, up to two.
  private static func weightCount(of line: TextSlice) -> Int {
    var rest = line
    guard Weight(takeLastWord(of: &rest)) != nil else { return 0 }
    return Weight(takeLastWord(of: &rest)) == nil ? 1 : 2
  }

  /// Returns what is wrong with the line, if anything is.
  private mutating func read(_ line: TextSlice) -> String? {
    var rest = line
    var weights: [Weight] = []
    for _ in sums.columns.indices {
      let word = Self.takeLastWord(of: &rest)
      guard let weight = Weight(word) else {
        return rest.isEmpty
          ? "has no weight after its stack" : "ends in '\(word.prefix(40).text)', which is not a number of samples"
      }
      if weight.whole > Limits.totalWeight { return "has a weight of over 2^61" }
      weights.insert(weight, at: 0)
    }
    // py-spy writes a space and a weight for the samples that have no frame.
    let startsWithBlank = line.startIndex > 0 && line.base[line.startIndex - 1].isBlank
    if rest.isEmpty && !startsWithBlank { return "has no stack before its weight" }
    let parts = rest.split(separator: Self.semicolon).map(\.trimmed).filter { !$0.isEmpty }
    if parts.contains(where: { $0.count > Limits.nameBytes }) {
      return "has a name of over \(Limits.nameBytes.grouped) bytes"
    }
    counts.lines += 1
    counts.withCallers += parts.count > 1 ? 1 : 0
    counts.unlikeNames += parts.count < 2 && !FoldedName.isLikeFunction(rest) ? 1 : 0
    if weights.allSatisfy(\.isZero) { return nil }
    let stack = stack(of: parts)
    for (column, weight) in weights.enumerated() { sums.add(weight, to: column, of: stack, on: thread) }
    total = Weight.sum(total, weights[0].whole)
    return nil
  }

  /// The marks of no stack and of a cut one mean what they do in Shark's own output.
  private mutating func stack(of parts: [TextSlice]) -> StackID {
    if parts.count == 1 && parts[0].elementsEqual(Function.noStack.name.utf8) { return .absent }
    let isCut = parts.first?.elementsEqual(Function.truncated.name.utf8) == true
    var stack = isCut ? draft.truncatedRoot() : .absent
    for part in parts.dropFirst(isCut ? 1 : 0) {
      let frame = frames[TextKey(part)] ?? draft.frame(SourceLocation(FoldedName.function(part)))
      frames[TextKey(part)] = frame
      stack = draft.stack(frame, under: stack)
    }
    return stack
  }

  private consuming func finish(name: String) throws(Failure) -> Import {
    let lineCount = counts.lines + skipped.count
    try skipped.refuseIfMost(of: lineCount, name: name)
    if (counts.unlikeNames + skipped.count) * 2 > lineCount {
      throw Import.unknown(name, because: "its lines end in numbers, but what comes before those is no stack")
    }
    if sums.isEmpty { throw Import.unknown(name, because: "it has no stack with any weight") }
    if counts.withCallers == 0 && counts.lines > Self.mostLinesWithoutCallers {
      draft.run.warnings.append("It was read as folded stacks, but no line has a ';', so no function has a caller.")
    }
    let series = sums.columns.count == 1 ? sums.samples(warning: &draft.run) : difference()
    return Import(draft.finish(with: [series]), skipped: skipped)
  }

  private mutating func difference() -> Series {
    draft.run.warnings.append(
      "It holds two profiles. Choose one with --weight before or --weight after, which is the default.")
    let (before, after) = (sums.columns[0].rounded, sums.columns[1].rounded)
    let sides = ["before", "after"].map { WeightColumn(name: $0, unit: .count) }
    return sums.series(
      Series(name: "samples", kind: .plain, columns: [.count] + sides), weights: [after, before, after])
  }
}
