import SharkModel
import SharkSystem

/// A few instructions with which a thread makes one system call for the sampler, and then goes on where it was. The
/// sampler has let go by then, so nothing depends on Shark staying alive.
///
/// They stand in the unused end of the process's own copy of the vDSO.
struct ResumeStub {
  private let address: UInt64

  private static let code = ResumeCode.native
  private static let frameWords = 5

  init?(in process: WatchedProcess) {
    guard let vdso = process.code.vdso else { return nil }
    address = vdso.upperBound.value - UInt64(Self.code.bytes.count)
  }

  /// Whether the code that goes on there can spare the register through which the stub jumps back.
  func mayFollowCall(at programCounter: UInt64, in process: WatchedProcess) -> Bool {
    Self.code.usesOnlyRegistersOfCall || hasFrame(at: programCounter)
      || process.code.region(at: RuntimeAddress(programCounter)).map { Image.namesCLibrary($0.path.baseName) } == true
  }

  /// Memory for the call's own data, which no signal's frame overwrites.
  func scratch(for stop: ThreadRegisters) -> Range<UInt64> {
    let frame = stop.stackPointer &- (hasFrame(at: stop.programCounter) ? 0 : Self.code.frameSize)
    let start = frame &+ UInt64(bitPattern: Self.code.scratchOffset)
    return start..<max(start, start &+ ResumeCode.scratchSize)
  }

  /// Has the thread make this call, and see its result plus `addend`; an error counts as zero. The registers of its
  /// arguments then hold the `earlier` ones again. Returns whether it will.
  func run(
    call: Int64, arguments: [UInt64], replacing earlier: [UInt64], adding addend: Int64, in tracee: Tracee,
    from stop: ThreadRegisters
  ) -> Bool {
    var registers = stop
    var frame = [UInt64(bitPattern: addend)] + earlier.prefix(3) + [stop.programCounter]
    if hasFrame(at: stop.programCounter) {
      // This stop has cut the stub's own call short.
      guard let done = LiveProcess(tracee.tid).words(at: stop.stackPointer, count: 1) else { return false }
      frame = [done[0] &+ frame[0]]
    } else {
      guard install(in: tracee) else { return false }
      registers.stackPointer &-= Self.code.frameSize
    }
    registers.prepare(call: call, arguments: arguments, at: address)
    return tracee.write(frame, at: registers.stackPointer) && registers.store(in: tracee)
  }

  /// Where a thread in the stub will go on, which is where it is as far as its program knows. Nil outside the stub.
  func origin(programCounter: UInt64, stackPointer: UInt64, of tid: Int32) -> (
    programCounter: UInt64, stackPointer: UInt64
  )? {
    let hasPoppedFrame = programCounter == address + Self.code.lastInstructionOffset
    guard hasFrame(at: programCounter) || hasPoppedFrame else { return nil }
    let start = hasPoppedFrame ? stackPointer &- Self.code.frameSize : stackPointer
    return LiveProcess(tid).words(at: start, count: Self.frameWords)?.last.map { ($0, start &+ Self.code.frameSize) }
  }

  private func hasFrame(at programCounter: UInt64) -> Bool {
    programCounter &- address < Self.code.lastInstructionOffset
  }

  private func install(in tracee: Tracee) -> Bool {
    let present = LiveProcess(tracee.tid).memory(at: RuntimeAddress(address), count: Self.code.bytes.count)
    if present == Self.code.bytes { return true }
    guard present == [UInt8](repeating: 0, count: Self.code.bytes.count) else { return false }
    return tracee.write(Self.code.bytes.littleEndianWords, at: address)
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
