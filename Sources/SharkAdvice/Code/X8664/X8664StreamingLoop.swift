import SharkCode
import SharkModel

/// Reads x86-64 instructions in Intel's syntax, for `StreamingLoop`.
enum X8664StreamingLoop {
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

  private static func role(of name: String) -> StreamingLoop.Step.Role? {
    if sums.contains(name) { return .sum(name.replacing("sub", with: "add")) }
    if moves.contains(name) { return name.hasPrefix("mov") ? .move : .other }
    return others.contains(name) ? .other : name == "cmp" ? .comparison : nil
  }

  static func steps(of line: Listing.Line) -> [StreamingLoop.Step]? {
    if line.flow == .branch { return [] }
    let name = String(line.mnemonic.trimmingPrefix("v"))
    guard var step = role(of: name).map({ StreamingLoop.Step(role: $0) }) else { return nil }
    let operands = line.operands.utf8.split(separator: UInt8(ascii: ",")).map {
      Substring($0.drop { $0 == UInt8(ascii: " ") })
    }
    let isZeroing = name.has("xor") && Set(operands).count == 1
    let readsFirst = !moves.contains(name) && (operands.count < 3 || name.hasPrefix("fm"))
    for (index, operand) in operands.enumerated() {
      let words = operand.split { !$0.isLetter && !$0.isNumber }
      let registers = words.filter {
        $0.first?.isLetter == true && $0 != "ptr" && !$0.hasSuffix("word") && $0 != "byte"
      }.map(family)
      if operand.has("[") && name != "lea" {
        guard let size = sizes[String(words[0])] else { return nil }
        // An index counts as often as it is scaled.
        let scale = operand.firstIndex(of: "*").flatMap { operand[operand.index(after: $0)].wholeNumberValue } ?? 1
        step.memory = (
          registers + repeatElement(registers.last ?? "", count: scale - 1), String(operand), size,
          index == 0 && name != "cmp"
        )
      } else if index == 0 && name != "cmp" {
        step.written = registers.first
        if readsFirst && !isZeroing { step.reads.formUnion(registers) }
      } else if !isZeroing {
        step.reads.formUnion(registers)
      }
    }
    let number = operands.last.flatMap { $0.has("0x") ? Int($0.replacing("0x", with: ""), radix: 16) : Int($0) }
    step.increment =
      step.written == nil ? nil : ["inc": 1, "dec": -1, "add": number, "sub": number.map { 0 &- $0 }][name] ?? nil
    if abs(Double(step.increment ?? 0)) > Double(StreamingLoop.largestIncrement) { step.increment = nil }
    return [step]
  }

  /// One name for all widths of a register.
  private static func family(_ register: Substring) -> String {
    if register.contains(where: \.isNumber) { return (register.has("mm") ? "v" : "r") + register.filter(\.isNumber) }
    let core = register.count == 3 ? (register.last == "l" ? register.dropLast() : register.dropFirst()) : register
    return ["si", "di", "bp", "sp", "ip"].contains(core) ? String(core) : String(core.prefix(1))
  }
}
