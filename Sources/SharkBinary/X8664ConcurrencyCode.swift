import CElfUtils

struct X8664ConcurrencyCode: ConcurrencyCode {
  let alignment = 1
  let longestResumption = 40

  private static let testedCode: [(function: ConcurrencyRuntime.Symbol, bytes: [UInt8])] = [
    // add $0x70, %rax: the task's allocator.
    (.allocate, [0x48, 0x83, 0xC0, 0x70]),
    // mov %rax, 0xd0(%r15): a child's parent.
    (.create, [0x49, 0x89, 0x87, 0xD0, 0, 0, 0]),
    // movq $6, (%r15): the kind of a name's record.
    (.pushName, [0x49, 0xC7, 0x07, 6, 0, 0, 0]),
    // cmpxchg16b 0x60(%r15): the status. mov 0x40(%r15), %r14: the context to resume on.
    (.runJob, [0x49, 0x0F, 0xC7, 0x4F, 0x60]), (.runJob, [0x4D, 0x8B, 0x77, 0x40]),
  ]
  /// The end of `call *0x38(task)`, and the `sub $8, %rsp` that takes back the word which an async function pops.
  private static let resumingCode: [UInt8] = [0x38, 0x48, 0x83, 0xEC, 0x08]
  private static let jumpOpcode: UInt8 = 0xE9
  private static let displacementBytes = 4

  func showsTestedLayout(code: (ConcurrencyRuntime.Symbol) -> [UInt8]) -> Bool {
    Self.testedCode.allSatisfy { code($0.function).firstRange(of: $0.bytes) != nil }
  }

  func resumingCalls(in code: [UInt8]) -> [Int] { code.ranges(of: Self.resumingCode).map(\.lowerBound) }

  /// It ends at the thread pointer, with its start aligned as in the file.
  func offset(ofProgramBlock block: GElf_Phdr) -> UInt64 {
    0 &- block.p_memsz &- (0 &- block.p_vaddr &- block.p_memsz) % max(1, block.p_align)
  }

  /// The loader writes a library's own number where a relocation of this kind names no symbol.
  func place(ofLibraryVariable offset: UInt64, among relocations: [GElf_Rela]) -> (slot: UInt64, offset: UInt64)? {
    relocations.first { $0.r_info == R_X86_64_DTPMOD64 }.map { ($0.r_offset, offset) }
  }

  func target(ofJump code: [UInt8], at address: UInt64) -> UInt64? {
    code.first == Self.jumpOpcode
      ? addresses(namedIn: Array(code.prefix(1 + Self.displacementBytes)), at: address).last : nil
  }

  /// Where each four bytes would lead as a displacement at the end of an instruction.
  func addresses(namedIn code: [UInt8], at address: UInt64) -> [UInt64] {
    code.withUnsafeBytes { bytes in
      stride(from: Self.displacementBytes, through: bytes.count, by: 1).map { end in
        let displacement = bytes.loadUnaligned(fromByteOffset: end - Self.displacementBytes, as: Int32.self)
        return address &+ UInt64(end) &+ UInt64(bitPattern: Int64(displacement))
      }
    }
  }
}
