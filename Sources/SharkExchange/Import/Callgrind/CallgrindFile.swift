import SharkModel

/// A file in callgrind's format, from any of the tools that write it: the cost of each line, and of each function's calls to
/// another. The format is that of the chapter "Callgrind Format Specification" in valgrind's manual.
struct CallgrindFile {
  /// With `--separate-callers` or in a recursion, one function is several of these.
  struct Routine: Hashable {
    var name = ""
    var file = ""
    var object = ""
  }

  typealias RoutineID = ID<Routine>

  struct Line: Hashable {
    let routine: RoutineID
    let file: ID<String>
    let number: UInt32
  }

  struct Call: Hashable {
    let caller: RoutineID
    let callee: RoutineID
  }

  /// Sums for each of some keys.
  struct Table<Key: Hashable> {
    private var interner = Interner<Key>()
    private(set) var sums: [[Int64]] = []

    var keys: [Key] { interner.values }

    mutating func add(_ values: [Int64], to key: Key) {
      let row = interner.intern(key).index
      if row == sums.count { sums.append(values.map { _ in 0 }) }
      for (column, value) in values.enumerated() { sums[row][column] = Weight.sum(sums[row][column], value) }
    }
  }

  private(set) var events: [String] = []
  private(set) var creator = ""
  private(set) var command = ""
  private(set) var routines = Interner<Routine>()
  private(set) var files = Interner<String>()
  /// A cost for each event.
  private(set) var lines = Table<Line>()
  /// The cost of the callee with all that it calls, for each event, and then the number of calls.
  private(set) var calls = Table<Call>()
  /// What the file gives as the sum of its first event, if it does.
  private(set) var statedTotal: Int64?

  private enum NextLine {
    case cost
    case call(RoutineID, count: Int64)
    /// The place from which a jump goes.
    case jump
  }

  private enum Namespace { case object, file, function }

  /// A name is `(ID) NAME` at its first use, and `(ID)` after.
  private var abbreviations: [Namespace: [UInt64: String]] = [:]
  private var (current, callee) = (Routine(), Routine())
  private var routine = RoutineID.absent
  /// It differs from the routine's own in inlined code.
  private lazy var sourceFile = files.intern("")
  private var nextLine = NextLine.cost
  /// The numbers that start a cost line, as they were in the last one.
  private var position: [UInt64] = [0]
  private var placeOfLineNumber: Int? = 0

  /// Returns what is wrong with the line, if anything is. It is neither blank nor a comment.
  mutating func read(_ line: TextSlice) -> String? {
    let key = line.prefix { ($0 | 0x20) &- UInt8(ascii: "a") < 26 }
    if key.isEmpty { return readCost(line) }
    let value = line[key.endIndex...].dropFirst().trimmed
    switch line[key.endIndex...].first {
    case UInt8(ascii: "="): return readSpecification(key.text, value)
    case UInt8(ascii: ":"): return readHeader(key.text.lowercased(), value)
    default: return "is not in callgrind's format"
    }
  }

  private mutating func readHeader(_ key: String, _ value: TextSlice) -> String? {
    let words = value.split(maxSplits: Limits.counters, whereSeparator: \.isBlank)
    switch key {
    case "creator": creator = value.name
    case "cmd": command = value.name
    case "positions":
      position = words.map { _ in 0 }
      placeOfLineNumber = words.firstIndex { $0.text == "line" }
    case "events":
      guard events.isEmpty || events == words.map(\.name) else { return "lists other events than an earlier one" }
      guard words.count <= Limits.counters else { return "lists over \(Limits.counters) events" }
      events = words.map(\.name)
    case "totals": statedTotal = Weight.sum(statedTotal ?? 0, Weight(words.first?.unsigned ?? 0).whole)
    default: break
    }
    return nil
  }

  private mutating func readSpecification(_ key: String, _ value: TextSlice) -> String? {
    let namespace: Namespace
    switch key {
    case "ob", "cob": namespace = .object
    case "fl", "fi", "fe", "cfi", "cfl", "jfi": namespace = .file
    case "fn", "cfn", "jfn": namespace = .function
    case "calls": return readCall(value)
    case "jump", "jcnd":
      nextLine = .jump
      return nil
    default: return "is not in callgrind's format"
    }
    guard let name = name(value, in: namespace) else { return "refers to a name that no line has given" }
    switch key {
    case "ob": current.object = name
    case "fl":
      current.file = name
      sourceFile = files.intern(name)
    case "fi", "fe": sourceFile = files.intern(name)
    case "fn":
      current.name = name
      routine = routines.intern(current)
      sourceFile = files.intern(current.file)
    case "cob": callee.object = name
    case "cfi", "cfl": callee.file = name
    case "cfn": callee.name = name
    default: break
    }
    return nil
  }

  private mutating func name(_ text: TextSlice, in namespace: Namespace) -> String? {
    guard text.first == UInt8(ascii: "("), let close = text.firstIndex(of: UInt8(ascii: ")")),
      let id = text[..<close].dropFirst().unsigned
    else { return text.name }
    let rest = text[close...].dropFirst().trimmed
    if rest.isEmpty { return abbreviations[namespace]?[id] }
    // With --compress-mangled, a function under its callers is made of their abbreviations.
    let isCompound =
      namespace == .function && rest.first == UInt8(ascii: "(") && rest.dropFirst().first?.isDigit == true
    let parts = isCompound ? rest.split(separator: UInt8(ascii: "'")) : []
    let first = parts.first?.dropFirst().dropLast().unsigned.flatMap { abbreviations[namespace]?[$0] }
    let name = first.map { String($0.prefix(Limits.nameBytes)) + "'\(id)" } ?? rest.name
    abbreviations[namespace, default: [:]][id] = name
    return name
  }

  /// A callee is in the caller's object and file, unless the lines before this one gave others.
  private mutating func readCall(_ value: TextSlice) -> String? {
    nextLine = .jump
    guard let count = value.prefix(while: { !$0.isBlank }).unsigned, !callee.name.isEmpty else {
      return "has no callee, or no number of calls"
    }
    if callee.object.isEmpty { callee.object = current.object }
    if callee.file.isEmpty { callee.file = files.values[sourceFile.index] }
    nextLine = .call(routines.intern(callee), count: Weight(count).whole)
    callee = Routine(name: callee.name)
    return nil
  }

  private mutating func readCost(_ line: TextSlice) -> String? {
    let kind = exchange(&nextLine, with: .cost)
    var rest = line
    guard let place = takePosition(from: &rest) else { return "does not start with a line or an address" }
    guard routine.exists, !events.isEmpty else { return "has a cost before any function, or before the list of events" }
    // Those at the end are left out where they are zero.
    var costs = events.map { _ in Int64(0) }
    for index in costs.indices {
      guard case let word = rest.takeWord(), !word.isEmpty else { break }
      guard let cost = word.first == UInt8(ascii: ".") && word.count == 1 ? .zero : Weight(word) else {
        return "has the cost '\(word.prefix(40).text)', which is negative or no number"
      }
      costs[index] = cost.rounded
    }
    guard rest.isEmpty else { return "has more costs than there are events" }
    switch kind {
    case .jump: break
    case .call(let callee, let count): calls.add(costs + [count], to: Call(caller: routine, callee: callee))
    case .cost:
      // Valgrind counts the next position from this one, and not from that of a call or a jump.
      position = place
      let number = placeOfLineNumber.map { UInt32(clamping: place[$0]) } ?? 0
      lines.add(costs, to: Line(routine: routine, file: sourceFile, number: number))
    }
    return nil
  }

  /// Each part is a number, `+N` or `-N` from the last one, or `*` for the same.
  private func takePosition(from text: inout TextSlice) -> [UInt64]? {
    var place = position
    for index in place.indices {
      let word = text.takeWord()
      let last = place[index]
      let number: UInt64? =
        switch word.first {
        case UInt8(ascii: "*"): last
        case UInt8(ascii: "+"): word.dropFirst().unsigned.map { last &+ $0 }
        case UInt8(ascii: "-"): word.dropFirst().unsigned.map { last &- $0 }
        default: word.unsigned
        }
      guard let number else { return nil }
      place[index] = number
    }
    return place
  }
}
