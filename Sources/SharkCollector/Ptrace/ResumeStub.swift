import SharkModel
import SharkSystem

/// A few instructions with which a thread makes one system call for the sampler, and then goes on where it was. The
/// sampler has let go by then, so nothing depends on Shark staying alive.
///
/// They stand in the unused end of the process's own copy of the vDSO. Below the stack's red zone is their frame: what to
/// add to the call's result, the three registers to restore, and the address to go on from.
struct ResumeStub {
  private let address: UInt64

  private static let code: [UInt8] = [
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
  ]
  private static let lastInstructionOffset: UInt64 = 41
  private static let frameWords = 5
  private static let redZone: UInt64 = 128
  /// With the red zone.
  static let frameSize: UInt64 = 168

  init?(in process: WatchedProcess) {
    guard let vdso = process.code.vdso else { return nil }
    address = vdso.upperBound.value - UInt64(Self.code.count)
  }

  /// Memory for the call's own data: the stub's red zone, which no signal's frame overwrites.
  func scratch(for stop: ThreadRegisters) -> Range<UInt64> {
    let frame = stop.stackPointer &- (hasFrame(at: stop.programCounter) ? 0 : Self.frameSize)
    return (frame - min(frame, Self.redZone))..<frame
  }

  /// Has the thread make this call, and see its result plus `addend`; an error counts as zero. Returns whether it will.
  func run(call: Int64, arguments: [UInt64], adding addend: Int64, in tracee: Tracee, from stop: ThreadRegisters)
    -> Bool
  {
    var registers = stop
    var frame = [UInt64(bitPattern: addend)] + stop.arguments.prefix(3) + [stop.programCounter]
    if hasFrame(at: stop.programCounter) {
      // This stop has cut the stub's own call short.
      guard let earlier = LiveProcess(tracee.tid).words(at: stop.stackPointer, count: 1) else { return false }
      frame = [earlier[0] &+ frame[0]]
    } else {
      guard install(in: tracee) else { return false }
      registers.stackPointer &-= Self.frameSize
    }
    registers.prepare(call: call, arguments: arguments, at: address)
    return tracee.write(frame, at: registers.stackPointer) && tracee.set(registers)
  }

  /// Where a thread in the stub will go on, which is where it is as far as its program knows. Nil outside the stub.
  func origin(programCounter: UInt64, stackPointer: UInt64, of tid: Int32) -> (
    programCounter: UInt64, stackPointer: UInt64
  )? {
    let hasPoppedFrame = programCounter == address + Self.lastInstructionOffset
    guard hasFrame(at: programCounter) || hasPoppedFrame else { return nil }
    let start = hasPoppedFrame ? stackPointer &- Self.frameSize : stackPointer
    return LiveProcess(tid).words(at: start, count: Self.frameWords)?.last.map { ($0, start &+ Self.frameSize) }
  }

  private func hasFrame(at programCounter: UInt64) -> Bool { programCounter &- address < Self.lastInstructionOffset }

  private func install(in tracee: Tracee) -> Bool {
    let present = LiveProcess(tracee.tid).memory(at: RuntimeAddress(address), count: Self.code.count)
    if present == Self.code { return true }
    guard present == [UInt8](repeating: 0, count: Self.code.count) else { return false }
    return tracee.write(Self.code.littleEndianWords, at: address)
  }
}

extension LiveProcess {
  /// Nil unless all can be read.
  func words(at address: UInt64, count: Int) -> [UInt64]? {
    let bytes = memory(at: RuntimeAddress(address), count: 8 * count)
    return bytes.count == 8 * count ? bytes.littleEndianWords : nil
  }
}

extension [UInt8] {
  /// The last is filled up with zeros.
  var littleEndianWords: [UInt64] {
    stride(from: 0, to: count, by: 8).map { self[$0...].prefix(8).reversed().reduce(0) { $0 << 8 | UInt64($1) } }
  }
}
