import SharkModel
import SharkSystem

/// Reads folded stacks: on each line, frames from root to leaf joined by `;`, then a space and a weight.
package struct FoldedImport {
  package private(set) var session = Session()
  /// The lines that were skipped, each with its number and the reason.
  package private(set) var badLines: [(number: Int, reason: String)] = []

  private var frames: [TextKey: FrameID] = [:]
  private var stacks = StackTreeBuilder<Frame>()
  private var rows = IndexMap()
  private var events = EventTable(columnCount: 1)
  private var total: Int64 = 0

  package init(_ bytes: [UInt8], name: String) throws(Failure) {
    let text = TextDecoding.utf8(from: bytes)
    if text.prefix(4096).contains(0) { throw Import.unknown(name, because: "it is not text") }
    try text.reading { reader throws(Failure) in try readLines(reader.rest, name: name) }
    frames = [:]
    let hasBadBytes = session.names.functions.contains { $0.name.unicodeScalars.contains("\u{FFFD}") }
    if events.count == 0 {
      throw Import.unknown(
        name, because: badLines.first.map { "line \($0.number) \($0.reason)" } ?? "it has no stack with any weight")
    }

    var run = Run()
    run.subject = name.baseName
    run.sharkVersion = sharkVersion
    run.ledger.add(Int64(badLines.count), of: .skippedLines)
    if hasBadBytes {
      run.warnings = ["Some names are not UTF-8, and show \u{FFFD} for those bytes. Convert the file with iconv."]
    }
    session.runs = [run]
    session.processes = [RecordedProcess(run: RunID(0), pid: nil, name: run.subject)]
    session.threads = [RecordedThread(process: ProcessID(0), tid: nil, name: run.subject)]
    session.stacks = stacks.tree
    var series = Series(name: "samples", kind: .plain, columns: [.count])
    series.events = events
    session.series = [series]
  }

  private mutating func readLines(_ text: UnsafeRawBufferPointer, name: String) throws(Failure) {
    for (number, line) in TextLines(text) {
      if let reason = read(Self.trimmed(line)) { badLines.append((number, reason)) }
      guard total <= Limits.totalWeight, stacks.tree.count <= Limits.tableEntries else {
        throw Failure(
          "cannot import \(name): by line \(number), it has over 2^61 samples or \(Limits.tableEntries.grouped) stack frames.",
          "Scale the weights down, or split the file.")
      }
    }
  }

  /// Returns what is wrong with the line, if anything is.
  private mutating func read(_ line: Slice<UnsafeRawBufferPointer>) -> String? {
    if line.isEmpty || line.first == UInt8(ascii: "#") || line.starts(with: "//".utf8) { return nil }
    guard let gap = line.lastIndex(where: Self.isBlank) else { return "has no weight after its stack" }
    let written = String(decoding: line[(gap + 1)...].prefix(40), as: UTF8.self)
    guard let weight = Self.weight(written) else {
      return "ends in '\(written)', which is not a whole number of samples"
    }
    let parts = line[..<gap].split(separator: UInt8(ascii: ";")).map(Self.trimmed).filter { !$0.isEmpty }
    if parts.isEmpty { return "has no stack before its weight" }
    if parts.contains(where: { $0.count > Limits.nameBytes }) {
      return "has a name of over \(Limits.nameBytes.grouped) bytes"
    }
    if weight > Limits.totalWeight { return "has a weight of over 2^61" }
    if weight == 0 { return nil }

    var stack = StackID.absent
    if parts.count > 1 || !parts[0].elementsEqual(Function.noStack.name.utf8) {
      for part in parts {
        stack = stacks.intern(frame(UnsafeRawBufferPointer(rebasing: part), isRoot: !stack.exists), under: stack)
      }
    }
    total += weight
    let row = Int(rows.insert(UInt64(stack.rawValue), orUse: UInt32(events.count)))
    if row == events.count {
      events.threads.append(ThreadID(0))
      events.stacks.append(stack)
      events.weights[0].append(0)
    }
    events.weights[0][row] &+= weight
    return nil
  }

  /// Spreadsheets and scripts write a whole number as `12.0`.
  private static func weight(_ text: String) -> Int64? {
    let digits = text.prefix { $0.isASCII && $0.isNumber }
    let rest = text.dropFirst(digits.count)
    guard !digits.isEmpty, rest.isEmpty || rest == ".0" || rest == ".00" else { return nil }
    return Int64(digits) ?? .max
  }

  private mutating func frame(_ bytes: UnsafeRawBufferPointer, isRoot: Bool) -> FrameID {
    // At the root, the mark of a cut stack means what it does in Shark's own output.
    let isCut = isRoot && bytes.elementsEqual(Function.truncated.name.utf8)
    let key = TextKey(bytes.prefix(isCut ? 0 : bytes.count))
    if let known = frames[key] { return known }
    let frame = session.frames.add(Frame(isCut ? .cut : .name))
    frames[key] = frame
    if !isCut {
      session.names.assign([NameTable.Location(function: session.names.functions.add(Self.function(bytes)))], to: frame)
    }
    return frame
  }

  private static func function(_ bytes: UnsafeRawBufferPointer) -> Function {
    guard let tick = bytes.firstIndex(of: UInt8(ascii: "`")), tick > 0, tick < bytes.count - 1 else {
      let name = String(decoding: bytes, as: UTF8.self)
      return name == Function.async.name ? .async : Function(name: name, kind: name == "[unknown]" ? .unnamed : .named)
    }
    let (path, name) = (
      String(decoding: bytes[..<tick], as: UTF8.self), String(decoding: bytes[(tick + 1)...], as: UTF8.self)
    )
    return Function(name: name, library: Library(imported: path), kind: name == "[unknown]" ? .unnamed : .named)
  }

  private static func isBlank(_ byte: UInt8) -> Bool { byte == 0x20 || byte == 0x09 }

  private static func trimmed(_ text: Slice<UnsafeRawBufferPointer>) -> Slice<UnsafeRawBufferPointer> {
    // Files that were joined end to end have a byte order mark at the start of a line.
    var rest = (text.starts(with: [0xEF, 0xBB, 0xBF]) ? text.dropFirst(3) : text).drop(while: isBlank)
    while let last = rest.last, isBlank(last) { rest = rest.dropLast() }
    return rest
  }
}
