import SharkCode
import SharkModel

/// Tells whether a loop of one block is of the kind that vectorises: it walks arrays in order, for a count that is known
/// beforehand, and carries nothing from round to round but sums.
enum X8664StreamingLoop {
  private struct Step {
    let name: String
    var reads: Set<String> = []
    var written: String?
    var memory: (registers: [String], place: String, size: Int, isStore: Bool)?
    /// The number that it adds to its register.
    var increment: Int?
  }

  private static let moves: Set = [
    "mov", "movzx", "movsx", "movsxd", "movss", "movsd", "movaps", "movapd", "lea", "cvtsi2sd", "cvtsi2ss", "cvtss2sd",
    "cvtsd2ss",
  ]
  private static let sums: Set = [
    "add", "sub", "xor", "or", "and", "addss", "addsd", "subss", "subsd", "fmadd231ss", "fmadd231sd",
  ]
  private static let others: Set = [
    "imul", "shl", "shr", "sar", "neg", "not", "inc", "dec", "mulss", "mulsd", "minss", "minsd", "maxss", "maxsd",
    "pxor", "xorps",
    "fmadd132ss", "fmadd132sd", "fmadd213ss", "fmadd213sd",
  ]
  private static let sizes = ["byte": 1, "word": 2, "dword": 4, "qword": 8]

  static func isOne(_ lines: ArraySlice<Listing.Line>) -> Bool {
    guard lines.count <= 40, lines.last?.flow == .branch,
      lines.contains(where: { $0.operands.utf8.contains(UInt8(ascii: "[")) })
    else { return false }
    let steps = lines.dropLast().filter { $0.mnemonic != "nop" }.compactMap(step)
    guard steps.count == lines.dropLast().count(where: { $0.mnemonic != "nop" }) else { return false }
    let writers = Dictionary(grouping: steps.filter { $0.written != nil }) { $0.written ?? "" }
    let counters = writers.compactMapValues { $0.count == 1 ? $0[0].increment : nil }
    func isRegular(_ register: String) -> Bool { counters[register] != nil || writers[register] == nil }

    let accesses = steps.compactMap(\.memory)
    let streams = accesses.filter { $0.registers.contains { counters[$0] != nil } }
    guard !streams.isEmpty, accesses.allSatisfy({ $0.registers.allSatisfy(isRegular) }),
      accesses.count(where: \.isStore) == streams.count(where: \.isStore)
    else { return false }
    for stream in streams {
      // An unrolled loop covers its stride with several accesses. A store beside a load feeds a later round.
      let same = streams.filter { $0.registers == stream.registers }
      let (stores, places) = (Set(same.filter(\.isStore).map(\.place)), Set(same.map(\.place)))
      let stride = abs(stream.registers.reduce(0) { $0 + (counters[$1] ?? 0) })
      let isInPlace =
        same.filter(\.isStore).count == same.filter { !$0.isStore }.count && stride == stores.count * stream.size
      guard stride > 0, stride <= places.count * stream.size, stores.isEmpty || stores == places || isInPlace else {
        return false
      }
    }
    guard let test = steps.last(where: { $0.name == "cmp" || $0.increment != nil }), test.memory == nil,
      test.reads.allSatisfy(isRegular),
      steps.count(where: { $0.name == "cmp" }) <= 1
    else { return false }

    let carried = writers.keys.filter { register in
      counters[register] == nil
        && steps.first { $0.reads.contains(register) || $0.written == register }?.reads.contains(register) == true
    }
    return carried.allSatisfy { isSum($0, in: steps) } && (!carried.isEmpty || streams.contains(where: \.isStore))
  }

  /// Whether the register's value is only ever added to, wherever it moves meanwhile, and ends up there again.
  private static func isSum(_ register: String, in steps: [Step]) -> Bool {
    var (holders, kinds) = (Set([register]), Set<String>())
    for step in steps {
      guard !step.reads.isDisjoint(with: holders) else {
        if let written = step.written { holders.remove(written) }
        continue
      }
      guard let written = step.written, sums.contains(step.name) || step.name.hasPrefix("mov") else { return false }
      if sums.contains(step.name) { (holders, kinds) = ([], kinds.union([step.name.replacing("sub", with: "add")])) }
      holders.insert(written)
    }
    return holders.contains(register) && kinds.count == 1
  }

  /// Nil for an instruction that has no vector form.
  private static func step(_ line: Listing.Line) -> Step? {
    var step = Step(name: String(line.mnemonic.trimmingPrefix("v")))
    guard moves.contains(step.name) || sums.contains(step.name) || others.contains(step.name) || step.name == "cmp"
    else { return nil }
    let operands = line.operands.utf8.split(separator: UInt8(ascii: ",")).map {
      Substring($0.drop { $0 == UInt8(ascii: " ") })
    }
    let isZeroing = step.name.has("xor") && Set(operands).count == 1
    let readsFirst = !moves.contains(step.name) && (operands.count < 3 || step.name.hasPrefix("fm"))
    for (index, operand) in operands.enumerated() {
      let words = operand.split { !$0.isLetter && !$0.isNumber }
      let registers = words.filter {
        $0.first?.isLetter == true && $0 != "ptr" && !$0.hasSuffix("word") && $0 != "byte"
      }.map(family)
      if operand.has("[") && step.name != "lea" {
        guard let size = sizes[String(words[0])] else { return nil }
        // An index counts as often as it is scaled.
        let scale = operand.firstIndex(of: "*").flatMap { operand[operand.index(after: $0)].wholeNumberValue } ?? 1
        step.memory = (
          registers + repeatElement(registers.last ?? "", count: scale - 1), String(operand), size,
          index == 0 && step.name != "cmp"
        )
      } else if index == 0 && step.name != "cmp" {
        step.written = registers.first
        if readsFirst && !isZeroing { step.reads.formUnion(registers) }
      } else if !isZeroing {
        step.reads.formUnion(registers)
      }
    }
    let number = operands.last.flatMap { $0.has("0x") ? Int($0.replacing("0x", with: ""), radix: 16) : Int($0) }
    step.increment =
      step.written == nil ? nil : ["inc": 1, "dec": -1, "add": number, "sub": number.map { 0 &- $0 }][step.name] ?? nil
    if abs(Double(step.increment ?? 0)) > 1e6 { step.increment = nil }
    return step
  }

  /// One name for all widths of a register.
  private static func family(_ register: Substring) -> String {
    if register.contains(where: \.isNumber) { return (register.has("mm") ? "v" : "r") + register.filter(\.isNumber) }
    let core = register.count == 3 ? (register.last == "l" ? register.dropLast() : register.dropFirst()) : register
    return ["si", "di", "bp", "sp", "ip"].contains(core) ? String(core) : String(core.prefix(1))
  }
}
