import SharkCode
import SharkModel

/// Reads arm64 instructions, for `StreamingLoop`.
enum ARM64StreamingLoop {
  private typealias Step = StreamingLoop.Step

  private static let sums = [
    "add": "add", "adds": "add", "sub": "add", "subs": "add", "eor": "eor", "orr": "orr", "and": "and", "fadd": "fadd",
    "fsub": "fadd",
  ]
  /// Each adds a product to its last operand.
  private static let productSums = [
    "madd": "add", "msub": "add", "smaddl": "add", "umaddl": "add", "fmadd": "fadd", "fmsub": "fadd",
  ]
  private static let moves: Set = ["mov", "movz", "fmov", "sxtw", "sxth", "sxtb", "uxth", "uxtb"]
  private static let others: Set = [
    "mul", "smull", "umull", "lsl", "lsr", "asr", "neg", "mvn", "ubfx", "ubfiz", "sbfiz", "fmul", "fneg", "fabs",
    "fminnm",
    "fmaxnm", "fnmsub", "scvtf", "ucvtf", "fcvt",
  ]
  /// In bytes, by what follows `ldr` or `str`, and else by the register's letter.
  private static let partSizes = ["b": 1, "sb": 1, "h": 2, "sh": 2, "sw": 4]
  private static let registerSizes: [Character: Int] = ["b": 1, "h": 2, "w": 4, "s": 4, "x": 8, "d": 8]

  static func steps(of line: Listing.Line) -> [StreamingLoop.Step]? {
    let name = line.mnemonic
    let operands = line.operands.split { ", []!".contains($0) }
    let registers = operands.compactMap(family)
    if line.flow == .branch { return registers.isEmpty ? [] : [Step(role: .comparison, reads: Set(registers))] }
    if name == "cmp" || name == "cmn" { return [Step(role: .comparison, reads: Set(registers))] }
    if line.operands.has("[") { return steps(ofTransfer: line) }
    guard let written = operands.first.flatMap(family) else { return nil }
    let sources = registers.dropFirst()
    if let kind = productSums[name] {
      let product = Step(role: .other, reads: Set(sources.dropLast()), written: written + " product")
      return [
        product, Step(role: .sum(kind), reads: Set(sources.suffix(1) + [written + " product"]), written: written),
      ]
    }
    guard let kind = sums[name] else {
      let role: Step.Role? = moves.contains(name) ? .move : others.contains(name) ? .other : nil
      return role.map { [Step(role: $0, reads: Set(sources), written: written)] }
    }
    var step = Step(role: .sum(kind), reads: Set(sources), written: written)
    if kind == "add", Array(sources) == [written], operands.count == 3, let amount = number(operands[2]) {
      step.increment = name.hasPrefix("sub") ? -amount : amount
    }
    return [step]
  }

  /// As in `ldr w1, [x0, x2, lsl #2]`, `ldp d0, d1, [x0, #-8]` and `str x1, [x0], #8`.
  private static func steps(ofTransfer line: Listing.Line) -> [Step]? {
    let parts = line.operands.split(omittingEmptySubsequences: false) { "[]".contains($0) }
    let words = parts.map { $0.split { ", ".contains($0) } }
    guard parts.count == 3,
      let opening = ["ldr", "ldur", "ldp", "str", "stur", "stp"].first(where: line.mnemonic.hasPrefix),
      let letter = words[0].first?.first, let base = words[1].first.flatMap(family),
      let size = partSizes[String(line.mnemonic.dropFirst(opening.count))] ?? registerSizes[letter]
    else { return nil }
    let isStore = opening.hasPrefix("st")
    let index = words[1].dropFirst().first.flatMap(family)
    let amount = words[1].last.flatMap(number) ?? 0
    let offset = index == nil ? amount : 0
    let registers = [base] + (index.map { Array(repeating: $0, count: 1 << min(max(amount, 0), 4)) } ?? [])
    var steps = words[0].enumerated().map { place, word in
      let own = family(word)
      return Step(
        role: .move, reads: isStore ? Set([own].compactMap { $0 }) : [], written: isStore ? nil : own,
        memory: (registers, String(offset + place * size), size, isStore))
    }
    if let advance = parts[2] == "!" ? offset : words[2].first.flatMap(number) {
      steps.append(Step(role: .sum("add"), reads: [base], written: base, increment: advance))
    }
    return steps
  }

  private static func number(_ word: Substring) -> Int? {
    let value = word.has("0x") ? Int(word.dropFirst().replacing("0x", with: ""), radix: 16) : Int(word.dropFirst())
    return word.hasPrefix("#") && value?.magnitude ?? .max <= StreamingLoop.largestIncrement ? value : nil
  }

  /// One name for all widths of a register; nil for what is none, or is always zero.
  private static func family(_ word: Substring) -> String? {
    if word == "sp" { return "sp" }
    guard let letter = word.first, letter.isLetter, let number = Int(word.dropFirst().prefix { $0 != "." }) else {
      return nil
    }
    return (letter == "x" || letter == "w" ? "x" : "v") + String(number)
  }
}
