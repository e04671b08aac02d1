extension RegisterSet {
  /// From Arm's AADWARF64 and AAPCS64, `enum perf_event_arm_regs` and `asm/sigcontext.h`, which all have one order.
  static let arm64: RegisterSet = {
    let x0To18 = (0...18).map(Register.scratch)
    let x19To28 = (0...9).map(Register.preserved)
    let all = x0To18 + x19To28 + [.framePointer, .link, .stackPointer, .programCounter]
    return RegisterSet(
      dwarf: all, returnAddressColumn: 30, perf: all, signalContext: all, arguments: Array(x0To18.prefix(3)),
      result: x0To18[0], asyncContext: x19To28[3], hasLinkRegister: true)
  }()
}
