import SharkCode
import SharkModel

/// Reads x86-64 instructions in Intel's syntax.
struct X8664Patterns: CodePatterns {
  /// A function with fewer instructions looks the same however it was built.
  private static let shortestUnoptimised = 7
  private static let shortestDebugBuild = 12

  func isIntegerDivision(_ line: Listing.Line) -> Bool { line.mnemonic == "div" || line.mnemonic == "idiv" }

  func isFloatDivision(_ line: Listing.Line) -> Bool {
    let name = line.mnemonic.utf8
    let isSSE = name.count == "divsd".utf8.count && name.starts(with: "div".utf8)
    return isSSE || name.starts(with: "vdiv".utf8) || name.starts(with: "fdiv".utf8)
  }

  func isAtomic(_ line: Listing.Line) -> Bool {
    // An exchange with memory locks it without a prefix.
    line.mnemonic.utf8.starts(with: "lock".utf8) || line.mnemonic == "mfence"
      || (line.mnemonic == "xchg" && line.operands.has("["))
  }

  func isAtomicHelper(_ function: String) -> Bool { false }

  func isVector(_ line: Listing.Line) -> Bool { line.operands.has("mmword") }

  func isStreamingLoop(_ lines: ArraySlice<Listing.Line>) -> Bool {
    StreamingLoop.isOne(lines, read: X8664StreamingLoop.steps)
  }

  /// Without optimisation, every variable lives in the frame. With it, none is put there while registers are free.
  func isUnoptimised(_ lines: [Listing.Line]) -> Bool {
    let lines = lines.drop { $0.mnemonic == "endbr64" }
    guard lines.count >= Self.shortestUnoptimised, lines.prefix(2).map(\.text) == ["push rbp", "mov rbp, rsp"] else {
      return false
    }
    let frameAccesses = lines.count { $0.operands.has("[rbp - ") }
    let savesRegisters = lines.contains { $0.mnemonic == "push" && $0.operands.hasPrefix("r1") }
    return frameAccesses * 4 >= lines.count && !savesRegisters && !lines.contains(where: isAlignment)
  }

  /// Such a build keeps its variables in the frame too, with or without a frame pointer.
  func isDebugBuild(_ lines: [Listing.Line]) -> Bool {
    func isSpill(_ line: Listing.Line) -> Bool { line.mnemonic == "mov" && line.operands.has("ptr [r") }
    let hasSpills = zip(lines, lines.dropFirst()).contains { isSpill($0) && isSpill($1) }
    guard lines.count >= Self.shortestDebugBuild, hasSpills else { return false }
    let frameAccesses = lines.count { $0.operands.has("[rsp") || $0.operands.has("[rbp - ") }
    let savesRegisters = lines.contains { $0.text == "push rbx" || $0.text == "push r15" }
    return frameAccesses * 3 >= lines.count && !savesRegisters && !lines.contains(where: isAlignment)
  }

  /// Only an optimising compiler aligns loops, which takes the long forms of `nop`.
  private func isAlignment(_ line: Listing.Line) -> Bool { line.mnemonic == "nop" && !line.operands.isEmpty }
}
