import CElfUtils
import SharkUnwind

struct ARM64ConcurrencyCode: ConcurrencyCode {
  let alignment = ARM64Instruction.size
  let longestResumption = 48

  /// Each matches with any registers.
  private static let testedCode: [(function: ConcurrencyRuntime.Symbol, pattern: UInt32, mask: UInt32)] = [
    // add x19, x0, #0x70: the task's allocator.
    (.allocate, 0x9101_C000, 0xFFFF_FC00),
    // stp x27, xzr, [x20, #0xe0]: a child's parent, and no next child.
    (.create, 0xA90E_7C00, 0xFFFF_FC00),
    // mov w8, #6: the kind of a name's record.
    (.pushName, 0x5280_00C0, 0xFFFF_FFE0),
    // add x20, x19, #0x60: the status.
    (.runJob, 0x9101_8000, 0xFFFF_FC00),
  ]
  /// `ldp x8, x22, [task, #0x38]` loads the code and the context to resume on, a few instructions before the call.
  private static let resumingLoad: (pattern: UInt32, mask: UInt32) = (0xA943_D800, 0xFFFF_FC00)
  private static let longestResumingCall = 8
  /// The thread pointer points to two words, which the first block follows.
  private static let controlBlockBytes: UInt64 = 16
  private static let pageBits: UInt64 = 12

  func showsTestedLayout(code: (ConcurrencyRuntime.Symbol) -> [UInt8]) -> Bool {
    Self.testedCode.allSatisfy { tested in
      ARM64Instruction.all(in: code(tested.function)).contains { $0.matches(tested.pattern, mask: tested.mask) }
    }
  }

  func resumingCalls(in code: [UInt8]) -> [Int] {
    let all = ARM64Instruction.all(in: code)
    return all.indices.filter { all[$0].matches(Self.resumingLoad.pattern, mask: Self.resumingLoad.mask) }.compactMap {
      load in
      let call = all[load...].prefix(Self.longestResumingCall).firstIndex { $0.flow != .next }
      return call.flatMap { all[$0].flow == .call(nil) ? ($0 + 1) * ARM64Instruction.size - 1 : nil }
    }
  }

  func offset(ofProgramBlock block: GElf_Phdr) -> UInt64 {
    Self.controlBlockBytes &+ (block.p_vaddr &- Self.controlBlockBytes) % max(1, block.p_align)
  }

  /// The variable has a descriptor of its own, whose second word is its offset from the thread pointer.
  func place(ofLibraryVariable offset: UInt64, among relocations: [GElf_Rela]) -> (slot: UInt64, offset: UInt64)? {
    relocations.first { $0.r_info == R_AARCH64_TLSDESC && $0.r_addend == offset }.map { ($0.r_offset &+ 8, 0) }
  }

  func target(ofJump code: [UInt8], at address: UInt64) -> UInt64? {
    guard case .jump(let distance?) = ARM64Instruction.all(in: code).first?.flow else { return nil }
    return address &+ UInt64(bitPattern: distance)
  }

  /// By `adr`, or by an `add` to the page that `adrp` has given.
  func addresses(namedIn code: [UInt8], at address: UInt64) -> [UInt64] {
    var pages: [Int: UInt64] = [:]
    return ARM64Instruction.all(in: code).enumerated().compactMap { index, instruction in
      if instruction.matches(0x9100_0000, mask: 0xFFC0_0000) {
        return pages[instruction[5...9]].map { $0 &+ UInt64(instruction[10...21]) }
      }
      guard instruction.matches(0x1000_0000, mask: 0x1F00_0000) else { return nil }
      let place = address &+ UInt64(index * ARM64Instruction.size)
      let distance = UInt64(bitPattern: instruction[signed: 5...23] << 2 | Int64(instruction[29...30]))
      guard instruction[bit: 31] else { return place &+ distance }
      pages[instruction[0...4]] = (place >> Self.pageBits &+ distance) << Self.pageBits
      return nil
    }
  }
}
