/// An arm64 instruction, by the encodings in chapter C4 of Arm's reference manual. capstone 4 lacks all that came after
/// Armv8.0, such as the returns of pointer authentication, so the flow of control is read here.
package struct ARM64Instruction: Equatable, Sendable {
  /// Distances count from the instruction itself.
  package enum Flow: Equatable, Sendable {
    case next
    /// Nil where the target is in a register.
    case call(Int64?)
    case jump(Int64?)
    case branch(Int64)
    case `return`
    case trap
  }

  package let word: UInt32

  package static var size: Int { 4 }
  package static var nop: ARM64Instruction { ARM64Instruction(0xD503_201F) }

  package init(_ word: UInt32) { self.word = word }

  /// All the whole instructions in `code`.
  package static func all(in code: [UInt8]) -> [ARM64Instruction] {
    code.withUnsafeBytes { bytes in (0..<bytes.count / size).map { ARM64Instruction(in: bytes, at: $0 * size) } }
  }

  package init(in code: UnsafeRawBufferPointer, at offset: Int) {
    word = code.loadUnaligned(fromByteOffset: offset, as: UInt32.self).littleEndian
  }

  package func matches(_ pattern: UInt32, mask: UInt32) -> Bool { word & mask == pattern }

  /// The number in these bits.
  package subscript(bits: ClosedRange<Int>) -> Int { Int(word >> bits.lowerBound) & (1 << bits.count - 1) }
  package subscript(bit bit: Int) -> Bool { word >> bit & 1 != 0 }
  package subscript(signed bits: ClosedRange<Int>) -> Int64 {
    (Int64(word) << (63 - bits.upperBound)) >> (Int64.bitWidth - bits.count)
  }

  package var flow: Flow {
    if matches(0x1400_0000, mask: 0x7C00_0000) {
      return self[bit: 31] ? .call(4 * self[signed: 0...25]) : .jump(4 * self[signed: 0...25])
    }
    // On a condition, on a register's being zero, and on one of its bits.
    if matches(0x5400_0000, mask: 0xFF00_0000) || matches(0x3400_0000, mask: 0x7E00_0000) {
      return .branch(4 * self[signed: 5...23])
    }
    if matches(0x3600_0000, mask: 0x7E00_0000) { return .branch(4 * self[signed: 5...18]) }
    if matches(0xD600_0000, mask: 0xFE00_0000) {
      switch self[21...23] {
      case 0: return .jump(nil)
      case 1: return .call(nil)
      case 2: return .return
      default: return .trap
      }
    }
    // `udf`, `brk` and `hlt`.
    let traps = word >> 16 == 0 || matches(0xD420_0000, mask: 0xFFE0_001F) || matches(0xD440_0000, mask: 0xFFE0_001F)
    return traps ? .trap : .next
  }

  /// One that does nothing on a CPU that lacks it.
  package var isHint: Bool { matches(0xD503_201F, mask: 0xFFFF_F01F) }
  var isCall: Bool { if case .call = flow { true } else { false } }

  /// `add x29, sp, #n`, or Go's `sub`.
  var setsFramePointer: Bool { matches(0x9100_03FD, mask: 0xBF80_03FF) }
}
