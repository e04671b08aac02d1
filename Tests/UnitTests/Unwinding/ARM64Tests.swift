import SharkBinary
import SharkCode
import SharkModel
import SharkUnwind
import Testing

@Suite struct ARM64Tests {
  private static let base: UInt64 = 0x7000

  private func bytes(_ words: [UInt32]) -> [UInt8] { words.withUnsafeBytes { Array($0) } }

  private func lines(_ words: [UInt32]) throws -> [Listing.Line] {
    let code = MachineCode(image: Image(path: "", kind: .unknown), start: FileAddress(0x1000), bytes: bytes(words))
    return try #require(Architecture.arm64.instructionDecoder).lines(of: code, syntax: .intel)
  }

  /// The texts are those of GNU objdump.
  @Test func whatCapstoneLacksIsSpelledOut() throws {
    let words: [UInt32] = [0xD503_245F, 0xD503_233F, 0xF8E0_0020, 0x88E0_FC41, 0x38A0_8020, 0xF8BF_C020, 0xD65F_0BFF]
    #expect(
      try lines(words).map(\.text) == [
        "bti c", "paciasp", "ldaddal x0, x0, [x1]", "casal w0, w1, [x2]", "swpab w0, w0, [x1]", "ldapr x0, [x1]",
        "retaa",
      ])
    #expect(try lines(words).last?.isReturn == true)
  }

  @Test func anyWordIsOneLineWhoseTargetIsCapstones() throws {
    var generator = SeededGenerator(state: 64)
    let words = (0..<20_000).map { _ in UInt32.random(in: 0 ... .max, using: &generator) }
    let all = try lines(words)
    #expect(all.count == words.count && all.count { $0.target != nil } > 500)
    for line in all where line.mnemonic != ".inst" {
      guard let target = line.target else { continue }
      #expect(line.operands.hasSuffix("#" + target.hexadecimal), "\(line.text)")
    }
    for word in words { #expect(ARM64Instruction(word).step(at: 0).size == 4) }
  }

  /// A plain stub, and one with `bti c` and `autia1716`, each after the section's header.
  @Test(arguments: [false, true]) func aStubIsFoundFromAnyOfItsInstructions(isProtected: Bool) throws {
    let format = try #require(Architecture.arm64.stubFormat)
    let header: [UInt32] = [
      0xA9BF_7BF0, 0xF000_00F0, 0xF947_FE11, 0x913F_E210, 0xD61F_0220, 0xD503_201F, 0xD503_201F, 0xD503_201F,
    ]
    let load: [UInt32] = [0x9000_0110, 0xF940_0611, 0x9100_2210]
    let stub = isProtected ? [0xD503_245F] + load + [0xD503_219F, 0xD61F_0220] : load + [0xD61F_0220]
    let section = bytes(header + stub + stub)
    for offset in 32..<32 + 4 * stub.count {
      #expect(section.withUnsafeBytes { format.extents(ofStubAt: offset, in: $0) } == [32..<32 + 4 * stub.count])
    }
    #expect(format.slot(ofStub: section[32...], at: 0x620) == 0x20008)
  }

  @Test func flagsAndCallsHaveTheirOwnNumbers() throws {
    let table = try #require(Architecture.arm64.systemCalls)
    #expect([56, 63, 221, 435].map { table.call(number: $0).name } == ["openat", "read", "execve", "clone3"])
    var text = ""
    table.call(number: 56).describe(arguments: [-100, 0, 0o40000, 0], name: { _ in nil }, onto: &text)
    #expect(text == "AT_FDCWD, 0, O_RDONLY|O_DIRECTORY")
  }

  /// Function N covers the addresses from N × 0x100.
  private final class Code: CodeMap {
    let rules: [UInt64: UnwindRule]
    let linkMask: UInt64? = 0xFFFF
    let setsFramePointers: Bool

    init(_ rules: [UInt64: UnwindRule], setsFramePointers: Bool) {
      self.rules = rules
      self.setsFramePointers = setsFramePointers
    }

    func rule(at address: RuntimeAddress) -> UnwindRule? { rules[address.value >> 8] }
    func mayReturn(from callee: RuntimeAddress, to returnAddress: RuntimeAddress) -> Bool { true }
    func setsFramePointer(at address: RuntimeAddress) -> Bool { setsFramePointers }
  }

  private func unwind(_ rules: [UInt64: UnwindRule], link: UInt64, stack: [UInt64], setsFramePointers: Bool = true)
    -> (addresses: [UInt64], isWhole: Bool)
  {
    var registers = Registers()
    registers[.programCounter] = 0x110
    registers[.stackPointer] = Self.base
    registers[.framePointer] = Self.base
    registers[.link] = link
    var unwinder = Unwinder()
    stack.withUnsafeBytes {
      unwinder.unwind(
        registers, stack: StackCopy(start: Self.base, bytes: $0), in: Code(rules, setsFramePointers: setsFramePointers))
    }
    return (unwinder.frames.map(\.address.value), unwinder.isWhole)
  }

  @Test func theLinkRegisterServesOnlyTheInnermostFrame() {
    let signed: UInt64 = 0x0078_0000_0000_0220
    let leaf = UnwindRule.simple(.leaf(base: .stackPointer, offset: 16))
    #expect(unwind([1: leaf, 2: .outermost], link: signed, stack: [0, 0]) == ([0x110, 0x21F], true))
    #expect(unwind([1: leaf, 2: leaf], link: signed, stack: [0, 0, 0, 0]) == ([0x110, 0x21F], false))
  }

  /// The first frame has its record at its bottom, so the word above that is not where its caller's frame starts.
  @Test func aFramePointerDoesNotGiveTheStackPointer() throws {
    var caller = try #require(SimpleRule(base: .stackPointer, offset: 16, returnAddressAt: -8))
    _ = caller.save(.framePointer, at: -16)
    let rules: [UInt64: UnwindRule] = [1: .missing, 2: .simple(caller), 3: .outermost, 4: .outermost]
    let stack = [Self.base + 32, 0x220, 0, 0x440, 0, 0x330]
    #expect(unwind(rules, link: 0, stack: stack) == ([0x110, 0x21F, 0x32F], true))
    #expect(unwind(rules, link: 0, stack: stack, setsFramePointers: false) == ([0x110, 0x21F], false))
  }
}
