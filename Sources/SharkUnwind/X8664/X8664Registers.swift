extension RegisterSet {
  /// From the System V psABI, `enum perf_event_x86_regs` and `sys/ucontext.h`.
  static let amd64: RegisterSet = {
    let rip = Register.programCounter
    let rsp = Register.stackPointer
    let rbp = Register.framePointer
    let rbx = Register.preserved(0)
    let r12To15 = (1...4).map(Register.preserved)
    let rax = Register.scratch(0)
    let rcx = Register.scratch(1)
    let rdx = Register.scratch(2)
    let rsi = Register.scratch(3)
    let rdi = Register.scratch(4)
    let r8To15 = (5...8).map(Register.scratch) + r12To15
    let flagsAndSegments = [Register](repeating: .unknown, count: 7)
    return RegisterSet(
      dwarf: [rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp] + r8To15 + [rip], returnAddressColumn: 16,
      perf: [rax, rbx, rcx, rdx, rsi, rdi, rbp, rsp, rip] + flagsAndSegments + r8To15,
      signalContext: r8To15 + [rdi, rsi, rbp, rbx, rdx, rax, rcx, rsp, rip], arguments: [rdi, rsi, rdx], result: rax,
      asyncContext: r12To15[2])
  }()
}
