import CLinux
import Glibc
import SharkModel

#if arch(arm64)
  /// The registers of a stopped thread, by their roles in a system call.
  ///
  /// Before a stop, arm64's kernel forgets that the thread was in a call, and the result has replaced the first argument:
  /// `do_signal` in arch/arm64/kernel/signal.c. So a call is known by the instructions around the program counter.
  package struct ThreadRegisters: Sendable {
    /// x0 to x30, sp, pc and pstate.
    private var words = [UInt64](repeating: 0, count: 34)
    package private(set) var is32Bit = false
    package private(set) var threadPointer: UInt64 = 0
    /// The system call from which it is returning; nil where it was stopped in its own code.
    package private(set) var call: Int64?
    /// That call's result, or its error number, negated.
    package private(set) var result: Int64 = 0

    /// Whether the kernel itself says which call a thread is in, and decides on a restart only after the stop.
    package static let kernelKnowsCall = false

    /// Whether this kernel gives up a stopped call's first argument. Later ones overwrite it as it is asked for, in
    /// `update_syscall_orig_x0_after_ptrace`. That went into stable series too, so it is tried on a child.
    package static let kernelKeepsFirstArgument: Bool = {
      let child = shark_fork()
      while child == 0 { pause() }
      guard child > 0 else { return false }
      defer {
        kill(child, SIGKILL)
        waitpid(child, nil, 0)
      }
      guard let tracee = try? Tracee(stopping: child), case .stopped = TraceeNews(of: tracee, waits: true),
        var registers = ThreadRegisters(of: tracee)
      else { return false }
      let mark: UInt64 = 0x5AFE_C0DE_5AFE
      registers.words[0] = mark
      return registers.store(in: tracee) && firstArgument(ofCall: execve, in: tracee).map { $0 != mark } == true
    }()

    private enum Place {
      static let number = 8
      static let framePointer = 29
      static let link = 30
      static let stackPointer = 31
      static let programCounter = 32
    }

    /// NT_PRSTATUS, NT_ARM_TLS and NT_ARM_SYSTEM_CALL.
    private static let generalSet: Int32 = 1
    private static let threadPointerSet: Int32 = 0x401
    private static let callSet: Int32 = 0x404
    /// `svc #0`.
    private static let callInstruction: UInt32 = 0xD400_0001
    private static let instructionSize: UInt64 = 4
    private static let execve: Int64 = 221
    /// ERESTARTSYS, from the kernel's include/linux/errno.h.
    private static let willRestart: Int64 = -512
    /// A signal's frame has the registers within this many bytes of the stack pointer, unless SVE's are over 512 bits wide.
    private static let largestSignalFrame = 8192

    /// Nil unless it is stopped.
    package init?(of tracee: Tracee) {
      guard let size = tracee.read(registerSet: Self.generalSet, into: &words) else { return nil }
      is32Bit = size < 8 * words.count
      guard !is32Bit else {
        useRegistersOf32Bits()
        return
      }
      var pointer: [UInt64] = [0]
      if tracee.read(registerSet: Self.threadPointerSet, into: &pointer) != nil { threadPointer = pointer[0] }
      findCall(of: tracee)
    }

    package var framePointer: UInt64 { words[Place.framePointer] }

    package var programCounter: UInt64 {
      get { words[Place.programCounter] }
      set { words[Place.programCounter] = newValue }
    }

    package var stackPointer: UInt64 {
      get { words[Place.stackPointer] }
      set { words[Place.stackPointer] = newValue }
    }

    /// In the order of `mcontext_t`.
    package var signalContext: [UInt64] { Array(words[...Place.programCounter]) }

    /// The call's first four; the first is zero unless `kernelKeepsFirstArgument`. Nil where a signal's handler has run since.
    package func arguments(in tracee: Tracee) -> [UInt64]? {
      guard let call, !hasSignalFrame(in: tracee),
        let first = Self.kernelKeepsFirstArgument ? Self.firstArgument(ofCall: call, in: tracee) : 0
      else { return nil }
      return [first] + words[1...3]
    }

    /// `/proc` shows it for as long as the kernel takes the thread to be in a call.
    private static func firstArgument(ofCall call: Int64, in tracee: Tracee) -> UInt64? {
      guard tracee.write(registerSet: callSet, from: [Int32(truncatingIfNeeded: call)]) else { return nil }
      defer { tracee.write(registerSet: callSet, from: [Int32(-1)]) }
      guard case .blocked(let shown, _, _) = ThreadStatus(pid: tracee.tid, tid: tracee.tid), shown.count > 1 else {
        return nil
      }
      return UInt64(bitPattern: shown[1])
    }

    /// Has the thread make its call again.
    package func restartCall(in tracee: Tracee, arguments: [UInt64]) {
      var restarting = self
      restarting.words[0] = arguments[0]
      restarting.programCounter -= Self.instructionSize
      // A signal that only the call unblocks must wait for that call.
      tracee.restoreSignalMask()
      restarting.store(in: tracee)
    }

    /// Readies a system call for the instruction at `address`. Only its first three arguments change.
    package mutating func prepare(call number: Int64, arguments: [UInt64], at address: UInt64) {
      words[Place.number] = UInt64(bitPattern: number)
      words.replaceSubrange(0..<3, with: arguments.prefix(3))
      programCounter = address
    }

    @discardableResult
    package func store(in tracee: Tracee) -> Bool { tracee.write(registerSet: Self.generalSet, from: words) }

    private mutating func findCall(of tracee: Tracee) {
      // A new program starts with its registers cleared.
      guard words[...Place.link].contains(where: { $0 != 0 }) else {
        call = Self.execve
        return
      }
      guard let code = tracee.word(at: programCounter &- Self.instructionSize) else { return }
      let hasReturned = UInt32(truncatingIfNeeded: code) == Self.callInstruction
      guard hasReturned || UInt32(code >> 32) == Self.callInstruction else { return }
      call = Int64(UInt32(truncatingIfNeeded: words[Place.number]))
      result = hasReturned ? Int64(bitPattern: words[0]) : Self.willRestart
    }

    /// Whether a handler's return has left these very registers below the stack. They may be from an earlier round of a loop,
    /// but then the program has seen this call end so before.
    private func hasSignalFrame(in tracee: Tracee) -> Bool {
      let start = stackPointer &- UInt64(Self.largestSignalFrame)
      let below = LiveProcess(tracee.tid).memory(at: .init(start), count: Self.largestSignalFrame)
      return below.firstRange(of: signalContext.withUnsafeBytes(Array.init)) != nil
    }

    /// They are r0 to r15, of which r13 is the stack pointer and r15 the program counter.
    private mutating func useRegistersOf32Bits() {
      let short = words.withUnsafeBytes { Array($0.bindMemory(to: UInt32.self)) }
      words = words.map { _ in 0 }
      stackPointer = UInt64(short[13])
      programCounter = UInt64(short[15])
    }
  }
#endif
