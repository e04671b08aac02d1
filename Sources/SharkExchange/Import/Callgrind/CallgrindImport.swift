import SharkModel
import SharkSystem

/// Makes stacks of a callgrind file, which has only each function's direct callers. A stack gets the functions that must
/// have been on it, and `[unknown]` where there was a choice.
struct CallgrindImport {
  private let file: CallgrindFile
  private var draft: SessionDraft
  private let thread: ThreadID
  private let functions: [Function]
  /// By routine: the rows of the calls to it.
  private var incoming: [[Int]]
  /// By routine: the stack above it.
  private var above: [StackID]
  /// The routines that stand right under an `[unknown]`.
  private var withUnknownCaller: Set<Int> = []
  private var hasGaps = false

  private static let gap = Function(name: "[unknown]", kind: .marker)
  private static let instructionsEvent = "Ir"

  static func isOne(_ lines: [String]) -> Bool {
    let keys = [
      "version", "creator", "pid", "cmd", "part", "thread", "desc", "positions", "event", "events", "summary",
    ]
    let header = lines.map { $0.prefix { $0 != ":" }.lowercased() }.prefix(while: keys.contains)
    return header.contains("events")
  }

  static func read(_ text: [UInt8], name: String) throws(Failure) -> Import {
    var file = CallgrindFile()
    var skipped = SkippedLines()
    var lineCount = 0
    text.withUnsafeBytes { text in
      for (number, whole) in TextLines(text) {
        guard case let line = whole.trimmed, !line.isEmpty, line.first != UInt8(ascii: "#") else { continue }
        lineCount += 1
        if let reason = file.read(line) { skipped.add(number, because: reason) }
      }
    }
    try skipped.refuseIfMost(of: lineCount, name: name)
    var reader = CallgrindImport(file, name: name)
    reader.placeRoutines()
    let (costs, calls) = (reader.costs(), reader.calls())
    if costs.events.count == 0 {
      throw Import.damaged(name, format: "in callgrind's format", because: "it has no costs")
    }
    if reader.hasGaps {
      reader.draft.run.warnings.append(
        "Callgrind keeps only direct callers. Where a function has several, [unknown] stands for them, and their totals are too low. '--series calls' has the whole cost of every call."
      )
    }
    let series = calls.events.count == 0 ? [costs] : [costs, calls]
    return Import(reader.draft.finish(with: series), skipped: skipped, damage: damage(of: file))
  }

  private static func damage(of file: CallgrindFile) -> String? {
    guard let stated = file.statedTotal else { return file.isValgrinds ? "is cut short" : nil }
    let total = file.lines.sums.reduce(0) { Weight.sum($0, $1[0]) }
    return total == stated ? nil : "has costs of \(total.grouped), and gives their total as \(stated.grouped)"
  }

  private init(_ file: CallgrindFile, name: String) {
    self.file = file
    draft = SessionDraft(name: name, format: Run.callgrindFormat)
    draft.run.subject = file.command
    thread = draft.addThread()
    functions = file.routines.values.map { Self.function($0, hasContext: file.isValgrinds) }
    incoming = functions.map { _ in [] }
    above = functions.map { _ in .absent }
    for (row, call) in file.calls.keys.enumerated() { incoming[call.callee.index].append(row) }
  }

  /// Valgrind adds the depth of a recursion, and with `--separate-callers` the callers, each after a `'`. In Rust's names that
  /// also starts a lifetime.
  private static func function(_ routine: CallgrindFile.Routine, hasContext: Bool) -> Function {
    let bytes = Array(routine.name.utf8)
    let end = bytes.indices.dropFirst().first {
      hasContext && bytes[$0] == UInt8(ascii: "'") && !"<&, ".utf8.contains(bytes[$0 - 1])
    }
    let name = String(decoding: bytes[..<(end ?? bytes.count)], as: UTF8.self)
    let library = known(routine.object).map(Library.init(imported:))
    if name.hasPrefix("0x"), let library, let address = UInt64(name.dropFirst(2), radix: 16) {
      return .unnamed(in: library, at: FileAddress(address))
    }
    guard let name = known(name) else { return .unknown(in: library) }
    var function = Function(symbol: name, library: library)
    function.file = known(routine.file) ?? ""
    function.kind = .fileLocal
    return function
  }

  private static func known(_ name: String) -> String? { name.isEmpty || name == "???" ? nil : name }

  private mutating func stack(of routine: Int, under parent: StackID) -> StackID {
    draft.stack(draft.frame(SourceLocation(functions[routine])), under: parent)
  }

  private mutating func placeRoutines() {
    let calls = file.calls.keys
    let callers = incoming.enumerated().map { routine, rows in
      rows.map { calls[$0].caller.index }.filter { $0 != routine }
    }
    let dominators = Dominators(callers: callers)
    for routine in dominators.order where !callers[routine].isEmpty {
      guard let dominator = dominators[routine] else {
        above[routine] = draft.truncatedRoot()
        continue
      }
      above[routine] = stack(of: dominator, under: above[dominator])
      if callers[routine] != [dominator] {
        above[routine] = draft.stack(draft.frame(SourceLocation(Self.gap)), under: above[routine])
        withUnknownCaller.insert(routine)
      }
    }
  }

  /// The first event is the default weight.
  private var columns: [WeightColumn] {
    var taken = Set<String>()
    let named = file.events.enumerated().map { place, event in
      var name = place == 0 && event == Self.instructionsEvent ? WeightColumn.count.name : event
      while !taken.insert(name).inserted { name += "'" }
      return WeightColumn(name: name, unit: .count)
    }
    return Array(named.dropFirst() + named.prefix(1))
  }

  private func add(_ costs: some Sequence<Int64>, of stack: StackID, to sums: inout StackSums) {
    let count = file.events.count
    for (event, cost) in costs.enumerated() {
      sums.add(Weight(UInt64(cost)), to: (event + count - 1) % count, of: stack, on: thread)
    }
  }

  /// The routines with several callers whose own cost is all that their calls cost. Each call then says how much of it was under
  /// that caller, though not on which lines.
  private func sharedLeaves() -> Set<Int> {
    var unexplained = functions.map { _ in file.events.map { _ in Int64(0) } }
    for (line, costs) in zip(file.lines.keys, file.lines.sums) {
      for (event, cost) in costs.enumerated() { unexplained[line.routine.index][event] &+= cost }
    }
    for (call, costs) in zip(file.calls.keys, file.calls.sums) {
      for (event, cost) in costs.dropLast().enumerated() { unexplained[call.callee.index][event] &-= cost }
    }
    return Set(functions.indices.filter { incoming[$0].count > 1 && unexplained[$0].allSatisfy { $0 == 0 } })
  }

  private mutating func costs() -> Series {
    var sums = StackSums(columnCount: file.events.count)
    let leaves = sharedLeaves()
    for (line, costs) in zip(file.lines.keys, file.lines.sums) where !leaves.contains(line.routine.index) {
      let routine = line.routine.index
      let source = Self.known(file.files.values[line.file.index]) ?? ""
      let frame = draft.frame(SourceLocation(functions[routine], file: source, line: line.number))
      // As an argument of `add`, it would change the draft while `self` holds a copy, and so copy all its tables.
      let own = draft.stack(frame, under: above[routine])
      add(costs, of: own, to: &sums)
      hasGaps = hasGaps || withUnknownCaller.contains(routine)
    }
    for (call, costs) in zip(file.calls.keys, file.calls.sums) where leaves.contains(call.callee.index) {
      let caller = stack(of: call.caller.index, under: above[call.caller.index])
      let callee = stack(of: call.callee.index, under: caller)
      add(costs.dropLast(), of: callee, to: &sums)
    }
    let isOfInstructions = file.events.first == Self.instructionsEvent
    var blank = isOfInstructions ? .instructions : Series(name: "costs", kind: .plain, columns: [])
    blank.columns = columns
    return sums.series(blank)
  }

  /// A stack of two frames for each caller and callee, with the number of calls, and what they cost with all below them.
  private mutating func calls() -> Series {
    var sums = StackSums(columnCount: file.events.count + 1)
    for (call, costs) in zip(file.calls.keys, file.calls.sums) {
      let pair = stack(of: call.callee.index, under: stack(of: call.caller.index, under: .absent))
      add(costs.dropLast(), of: pair, to: &sums)
      sums.add(Weight(UInt64(costs.last ?? 0)), to: file.events.count, of: pair, on: thread)
    }
    let weights = sums.columns.map(\.rounded)
    let named = columns.map { $0 == .count ? WeightColumn(name: "instructions", unit: .count) : $0 }
    return sums.series(
      Series(name: "calls", kind: .calls, columns: [.count] + named), weights: weights.suffix(1) + weights.dropLast())
  }
}

extension CallgrindFile {
  fileprivate var isValgrinds: Bool { creator.hasPrefix("callgrind-") }
}
