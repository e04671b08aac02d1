import SharkModel
import SharkSystem

/// The machine code of a `ResumeStub`. The stack pointer points to its frame: what to add to the call's result, the three
/// arguments to restore, and the address to go on from.
struct ResumeCode {
  /// A whole number of words.
  let bytes: [UInt8]
  /// That instruction runs with the frame gone.
  let lastInstructionOffset: UInt64
  /// How far the stack pointer is moved.
  let frameSize: UInt64
  /// From the frame.
  let scratchOffset: Int64
  /// Whether it changes no register that a system call would have kept.
  let usesOnlyRegistersOfCall: Bool

  static let scratchSize: UInt64 = 128
  static let native: ResumeCode = Machine.architecture == .arm64 ? .arm64 : .amd64

  /// The frame is below the program's red zone, and the scratch memory is the stub's own red zone.
  private static let amd64 = ResumeCode(
    bytes: [
      0x0F, 0x05,  // syscall
      0x48, 0x85, 0xC0,  // test %rax, %rax
      0x79, 0x02,  // jns, past the next
      0x31, 0xC0,  // xor %eax, %eax
      0x48, 0x03, 0x04, 0x24,  // add (%rsp), %rax
      0x48, 0x8B, 0x7C, 0x24, 0x08,  // mov 8(%rsp), %rdi
      0x48, 0x8B, 0x74, 0x24, 0x10,  // mov 16(%rsp), %rsi
      0x48, 0x8B, 0x54, 0x24, 0x18,  // mov 24(%rsp), %rdx
      0x48, 0x8B, 0x4C, 0x24, 0x20,  // mov 32(%rsp), %rcx
      0x48, 0x8D, 0xA4, 0x24, 0xA8, 0x00, 0x00, 0x00,  // lea 168(%rsp), %rsp
      0xFF, 0xE1,  // jmp *%rcx
      0x00, 0x00, 0x00, 0x00, 0x00,
    ], lastInstructionOffset: 41, frameSize: 168, scratchOffset: -128, usesOnlyRegistersOfCall: true)

  /// There is no red zone, so the scratch memory is in the frame. The way back needs a register, and takes x17, which the
  /// C library's wrappers keep nothing in. It is a `ret`, since a `br` may only land on a `bti`.
  private static let arm64 = ResumeCode(
    bytes: [
      0x01, 0x00, 0x00, 0xD4,  // svc #0
      0x00, 0xFC, 0xA0, 0x8A,  // bic x0, x0, x0, asr #63
      0xF1, 0x03, 0x40, 0xF9,  // ldr x17, [sp]
      0x00, 0x00, 0x11, 0x8B,  // add x0, x0, x17
      0xE1, 0x0B, 0x41, 0xA9,  // ldp x1, x2, [sp, #16]
      0xF1, 0x13, 0x40, 0xF9,  // ldr x17, [sp, #32]
      0xFF, 0xC3, 0x02, 0x91,  // add sp, sp, #176
      0x20, 0x02, 0x5F, 0xD6,  // ret x17
    ], lastInstructionOffset: 28, frameSize: 176, scratchOffset: 48, usesOnlyRegistersOfCall: false)
}
