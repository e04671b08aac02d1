import CPythonWalker
import SharkModel

/// The line of each instruction of a code object. CPython's `lnotab_notes.txt` and `locations.md` give the formats.
package struct PythonLineTable {
  /// Each runs from the end of the one before. Its line is zero where its instructions have none.
  private var stretches: [(end: Int, line: Int)] = []
  private let firstLine: Int

  package init(of code: PythonCode, minor: Int) {
    firstLine = Int(code.firstLine)
    switch minor {
    case ...9: readIncrements(code.lineTable)
    case 10: readRanges(code.lineTable)
    default: readLocations(code.lineTable)
    }
  }

  /// Zero where it is unknown. `offset` is in bytes, and negative before the first instruction.
  package func line(at offset: Int32) -> UInt32 {
    if offset < 0 { return UInt32(clamping: firstLine) }
    let index = stretches.partitionPoint { $0.end > offset }
    return index < stretches.count ? UInt32(clamping: stretches[index].line) : 0
  }

  private var end: Int { stretches.last?.end ?? 0 }

  private static func pairs(in table: [UInt8]) -> [(bytes: Int, lines: Int)] {
    (0..<table.count / 2).map { (Int(table[2 * $0]), Int(Int8(bitPattern: table[2 * $0 + 1]))) }
  }

  /// Each pair leads to where the next line starts.
  private mutating func readIncrements(_ table: [UInt8]) {
    var line = firstLine
    for pair in Self.pairs(in: table) {
      stretches.append((end + pair.bytes, line))
      line += pair.lines
    }
    let wasCut = table.count == SHARK_PYTHON_LINE_TABLE_BYTES - 1
    if !wasCut { stretches.append((.max, line)) }
  }

  /// Each pair is a stretch, with the step to its line.
  private mutating func readRanges(_ table: [UInt8]) {
    let noLine = -128
    var line = firstLine
    for pair in Self.pairs(in: table) {
      if pair.lines != noLine { line += pair.lines }
      stretches.append((end + pair.bytes, pair.lines == noLine ? 0 : line))
    }
  }

  /// An entry starts with the only byte that has its top bit set. That also holds its form, and its length in code units.
  private mutating func readLocations(_ table: [UInt8]) {
    let formsWithStepInCode = 10...12
    let formsWithStepAfter = 13...14
    let formWithNoLine = 15
    var line = firstLine
    for index in table.indices where table[index] & 0x80 != 0 {
      let form = Int(table[index] >> 3 & 0xF)
      if formsWithStepInCode.contains(form) { line += form - formsWithStepInCode.lowerBound }
      if formsWithStepAfter.contains(form) {
        guard let step = Self.signedNumber(in: table[(index + 1)...]) else { return }
        line += step
      }
      let units = Int(table[index] & 7) + 1
      stretches.append((end + 2 * units, form == formWithNoLine ? 0 : line))
    }
  }

  /// Six bits a byte, the lowest first, with a seventh that says that more follow. The lowest bit of all is the sign.
  private static func signedNumber(in bytes: ArraySlice<UInt8>) -> Int? {
    let mostBytes = 6
    var number = 0
    for (place, byte) in bytes.prefix(mostBytes).enumerated() {
      number |= Int(byte & 0x3F) << (6 * place)
      if byte & 0x40 == 0 { return number & 1 == 0 ? number >> 1 : -(number >> 1) }
    }
    return nil
  }
}
