import SharkCode
import SharkModel
import Testing

@Suite struct StackHeightTests {
  /// push %rbp; mov %rsp,%rbp; push %rbx; sub $0x28,%rsp
  private let prologue: [UInt8] = [0x55, 0x48, 0x89, 0xE5, 0x53, 0x48, 0x83, 0xEC, 0x28]
  private let call: [UInt8] = [0xE8, 0, 0, 0, 0]

  /// At the last byte of the call that follows the prologue and `body`.
  private func height(after body: [UInt8]) -> UInt64? {
    let code = prologue + body + call
    return Architecture.amd64.instructionDecoder?.framePointerHeight(
      inFunction: code + [0xC9, 0xC3], at: code.count - 1)
  }

  @Test func thePrologueAndPushedArgumentsCount() {
    #expect(height(after: []) == 0x30)
    #expect(height(after: [0x6A, 0x01, 0x50]) == 0x40)
  }

  @Test func anEarlyReturnLeavesTheOtherPathAlone() {
    // je +2; leave; ret
    #expect(height(after: [0x74, 0x02, 0xC9, 0xC3]) == 0x30)
    // jmp *%rax; nop
    #expect(height(after: [0xFF, 0xE0, 0x90]) == 0x30)
  }

  /// sub %rax,%rsp; and $-32,%rsp; mov %rax,%rsp; a push on only one path; a push in a loop.
  @Test(
    arguments: [
      [0x48, 0x29, 0xC4], [0x48, 0x83, 0xE4, 0xE0], [0x48, 0x89, 0xC4], [0x74, 0x01, 0x50], [0x50, 0x75, 0xFD],
    ] as [[UInt8]])
  func aFrameOfDynamicSizeHasNoHeight(body: [UInt8]) { #expect(height(after: body) == nil) }

  @Test func aCallIsDescribedAsItTakesItsArguments() throws {
    let table = try #require(Architecture.amd64.systemCalls)
    let call = table.call(number: 257)
    #expect(call.name == "openat" && call.argument(0, from: 0xFFFF_FF9C) == -100 && call.argument(5, from: 7) == 0)
    #expect(call.describe(result: -2, name: { _ in nil }) == "-1 ENOENT" && table.call(number: 435).name == "clone3")
    #expect(table.call(number: 9999).name == "syscall_9999")
    #expect(table.call(number: 3, is32Bit: true).name == "i386_syscall_3")
    #expect([table.execve, table.execveat, table.mremap] == [59, 322, 25])
  }
}
