import SharkModel
import SharkSystem

/// One file of callgrind's, written with `CallgrindDump.flags`: the instructions that one process ran since its last dump.
package struct CallgrindDump {
  /// What callgrind takes for a function.
  struct Routine {
    var symbol = ""
    /// The path of its image, and some address in it. They are known only once it has a count or makes a call.
    var object: String?
    var address: UInt64?
  }

  /// A routine under its callers.
  typealias Context = StackTree<Routine>.NodeID

  struct Cost {
    let address: UInt64
    let count: Int64
    let context: Context
  }

  /// What stands before the counts.
  package struct Header {
    package private(set) var program = ""
    /// Why it was written, such as `Program termination`.
    package private(set) var trigger = ""
    /// Whether it is the first dump of a program, and so does not follow on from another.
    package private(set) var startsProgram = false
    /// Whether the file goes on to its last line.
    package private(set) var isWhole = false

    private static let longest = 4 << 20

    package init?(path: String) {
      guard let file = try? FileDescriptor(path: path), let size = try? file.status().size,
        let head = try? file.read(upTo: Self.longest), let tail = try? file.read(upTo: 64, at: max(0, Int(size) - 64))
      else { return nil }
      isWhole = tail.firstRange(of: Array("\ntotals: ".utf8)) != nil && tail.last == UInt8(ascii: "\n")
      head.withUnsafeBytes { text in
        for (_, bytes) in TextLines(text) {
          let line = String(decoding: bytes.prefix(4096), as: UTF8.self)
          if line == CallgrindDump.lastHeaderLine { break }
          if line.hasPrefix("cmd: "), program.isEmpty {
            program = line.dropFirst(5).split(separator: " ").first.map(String.init) ?? ""
          }
          if line.hasPrefix("desc: Trigger: ") { trigger = String(line.trimmingPrefix("desc: Trigger: ")) }
          if line.hasPrefix("desc: Timerange: Basic block 0 ") { startsProgram = true }
        }
      }
    }
  }

  package static let flags = [
    "--separate-callers=\(Limits.countedCallers)", "--separate-recs=1", "--dump-instr=yes", "--dump-line=no",
    "--compress-mangled=yes", "--demangle=no", "--show-below-main=yes",
  ]

  /// Stands at the root of a context that has more callers than were kept.
  static let cut = ID<Routine>(0)
  private static let lastHeaderLine = "events: Ir"

  private(set) var routines = [Routine()]
  private(set) var costs: [Cost] = []
  /// For each context, the addresses of the calls that entered it.
  private(set) var callSites: [Context: Set<UInt64>] = [:]
  var contexts: StackTree<Routine> { builder.tree }

  private var builder = StackTreeBuilder<Routine>()
  /// By callgrind's own numbers.
  private var routineIDs: [UInt64: ID<Routine>] = [:]
  private var contextIDs: [UInt64: Context] = [:]
  private var objects: [UInt64: String] = [:]

  private var object: String?
  private var context = Context.absent
  private var callee = Context.absent
  private var isCall = false
  private var address: UInt64 = 0
  private var sum: Int64 = 0
  private var statedSum: UInt64?

  package init(_ bytes: [UInt8]) throws(MalformedData) {
    try bytes.reading { reader throws(MalformedData) in
      for (_, line) in TextLines(reader.rest).drop(while: { !$0.line.elementsEqual(Self.lastHeaderLine.utf8) }) {
        try read(line)
      }
    }
    guard statedSum == UInt64(sum) else { throw MalformedData("its counts do not add up to its total") }
  }

  private typealias Text = Slice<UnsafeRawBufferPointer>

  private mutating func read(_ line: Text) throws(MalformedData) {
    guard let first = line.first else { return }
    if first < UInt8(ascii: "a") { return try readCost(line) }
    var value = line.drop { $0 >= UInt8(ascii: "a") }
    let key = String(decoding: line[..<value.startIndex], as: UTF8.self)
    value = value.dropFirst()
    switch key {
    case "ob": object = try readObject(value)
    case "cob": _ = try readObject(value)
    case "fn": context = try readContext(value)
    case "cfn": callee = try readContext(value)
    case "calls": isCall = true
    case "totals": statedSum = try Self.takeNumber(from: &value)
    default: break
    }
  }

  /// `ADDRESS COUNT`. After a `calls` line, it is the place of the call, and the count is that of the callee.
  private mutating func readCost(_ line: Text) throws(MalformedData) {
    guard context.exists else { throw MalformedData("a count belongs to no function") }
    var rest = line
    var place = address
    switch rest.popFirst() {
    case UInt8(ascii: "+"): place &+= try Self.takeNumber(from: &rest)
    case UInt8(ascii: "-"): place &-= try Self.takeNumber(from: &rest)
    case UInt8(ascii: "*"): break
    default:
      rest = line
      place = try Self.takeNumber(from: &rest)
    }
    let routine = builder.tree[context].label
    if routines[routine].address == nil {
      routines[routine].object = object
      routines[routine].address = place
    }
    if exchange(&isCall, with: false) {
      // A call to itself enters no new context. The place of a call is not one that the next address counts from.
      if callee.exists && callee != context { callSites[callee, default: []].insert(place) }
      return
    }
    address = place
    let count = try Self.takeNumber(from: &rest)
    guard count <= Limits.totalWeight - sum else { throw MalformedData("its counts add up to over 2^61") }
    sum += Int64(count)
    costs.append(Cost(address: place, count: Int64(count), context: context))
  }

  /// `(N) PATH` the first time, and then `(N)`. Code in no image has the path `???`.
  private mutating func readObject(_ text: Text) throws(MalformedData) -> String? {
    var rest = text
    let number = try Self.takeNumber(from: &rest)
    if rest.dropFirst(2).first == UInt8(ascii: "/") {
      objects[number] = String(argument: Array(rest.dropFirst(2)))
    }
    return objects[number]
  }

  /// `(N) SYMBOL` for a routine with no callers, `(N) (A)'(B)'…` for routine A under its callers, and later `(N)`.
  private mutating func readContext(_ text: Text) throws(MalformedData) -> Context {
    var rest = text
    let number = try Self.takeNumber(from: &rest)
    rest = rest.dropFirst(2)
    var chain: [ID<Routine>] = []
    if rest.first == UInt8(ascii: "("), rest.dropFirst().first.flatMap({ Self.digit($0, radix: 10) }) != nil {
      while rest.count > 1 {
        guard let routine = routineIDs[try Self.takeNumber(from: &rest)] else { throw Self.unknownNumber }
        chain.append(routine)
      }
      if chain.count > Limits.countedCallers { chain.append(Self.cut) }
    } else if !rest.isEmpty {
      chain = [routines.add(Routine(symbol: String(decoding: rest.prefix(Limits.nameBytes), as: UTF8.self)))]
      routineIDs[number] = chain[0]
    }
    if !chain.isEmpty { contextIDs[number] = chain.reversed().reduce(.absent) { builder.intern($1, under: $0) } }
    guard let context = contextIDs[number] else { throw Self.unknownNumber }
    return context
  }

  private static let unknownNumber = MalformedData("it refers to a function that it has not named")

  /// The next decimal or hexadecimal number, after any signs before it.
  private static func takeNumber(from text: inout Text) throws(MalformedData) -> UInt64 {
    text = text.drop { digit($0, radix: 10) == nil }
    guard !text.isEmpty else { throw MalformedData("a number is missing") }
    let radix: UInt64 = text.dropFirst().first == UInt8(ascii: "x") ? 16 : 10
    if radix == 16 { text = text.dropFirst(2) }
    var number: UInt64 = 0
    while let next = text.first.flatMap({ digit($0, radix: radix) }) {
      number = number &* radix &+ next
      text = text.dropFirst()
    }
    return number
  }

  private static func digit(_ byte: UInt8, radix: UInt64) -> UInt64? {
    switch byte {
    case UInt8(ascii: "0")...UInt8(ascii: "9"): UInt64(byte - UInt8(ascii: "0"))
    case UInt8(ascii: "a")...UInt8(ascii: "f") where radix == 16: UInt64(byte - UInt8(ascii: "a") + 10)
    default: nil
    }
  }
}
