import SharkModel
import SharkSystem
import Testing

@testable import SharkBinary
@testable import SharkUnwind

/// Rules that are derived from instructions, against those that the compiler wrote for the same code.
@Suite struct DerivedRuleTests {
  @Test func theyAgreeWithTheCLibrarysOwn() throws {
    let path = try #require(LiveProcess.current.executableRegions.first { $0.path.baseName == "libc.so.6" }).path
    let binary = try #require(ImageFile(try FileDescriptor(path: path), path: path))
    let elf = try #require(ElfFile(path: path))
    let table = UnwindTable(binary, finder: SharedDebugFileFinder(SymbolSearch()))
    let decoder = try #require(Machine.architecture.makeStepDecoder())
    let starts = FunctionStarts(elf)
    var registers = Registers()
    registers[.stackPointer] = 0x10000
    if Machine.architecture == .arm64 { registers[.link] = 0x4000 }
    let memory = [UInt8](repeating: 0, count: 1 << 16)
    var counts = (described: 0, derived: 0)
    var wrong: [String] = []
    var generator = SeededGenerator(state: 19)
    for start in starts.starts.shuffled(using: &generator).prefix(500) {
      let end = starts.extent(around: FileAddress(start), limit: 4096)?.upperBound ?? start
      var address = start
      while address < end, let code = elf.bytes(from: address), let step = decoder.step(in: code, at: address) {
        defer { address += step.size }
        // Padding has the rule of the code before it, and leads into that after it.
        guard case .simple(let rule) = table.rule(at: FileAddress(address)), !step.changes.isEmpty else { continue }
        memory.withUnsafeBytes { bytes in
          let stack = StackCopy(start: 0x10000, bytes: bytes)
          var expected = registers
          guard rule.unwind(&expected, stack: stack) else { return }
          counts.described += 1
          guard let caller = table.derivedRule(at: FileAddress(address))?.caller(of: registers, stack: stack) else {
            return
          }
          counts.derived += 1
          if caller[.stackPointer] != expected[.stackPointer] { wrong.append(address.hexadecimal) }
        }
      }
    }
    #expect(counts.derived > 10_000 && counts.derived * 10 > counts.described * 9, "\(counts)")
    // Just before a call that never returns, with no padding after it, the next function passes for the rest of this one.
    #expect(wrong.count * 1000 < counts.derived, "\(wrong.count) of \(counts): \(wrong)")
  }
}
