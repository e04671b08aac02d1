import CLinux

#if arch(x86_64)
  /// The registers of a stopped thread, by their roles in a system call.
  package struct ThreadRegisters: Sendable {
    private var raw = user_regs_struct()

    /// Whether the kernel itself says which call a thread is in, and decides on a restart only after the stop.
    package static let kernelKnowsCall = true
    package static let kernelKeepsFirstArgument = true

    /// The code segment of a 32-bit program.
    private static let compatibilitySegment: UInt64 = 0x23
    /// ERESTARTNOHAND, from the kernel's include/linux/errno.h: make the call again, unless a signal's handler runs.
    private static let restartUnlessHandled: Int64 = -514

    /// Nil unless it is stopped.
    package init?(of tracee: Tracee) {
      guard shark_ptrace_get_all(tracee.tid, &raw) == 0 else { return nil }
    }

    package var is32Bit: Bool { raw.cs == Self.compatibilitySegment }
    package var framePointer: UInt64 { raw.rbp }
    package var threadPointer: UInt64 { raw.fs_base }

    package var programCounter: UInt64 {
      get { raw.rip }
      set { raw.rip = newValue }
    }

    package var stackPointer: UInt64 {
      get { raw.rsp }
      set { raw.rsp = newValue }
    }

    /// The system call from which it is returning; nil where it was stopped in its own code.
    package var call: Int64? { Int64(bitPattern: raw.orig_rax) < 0 ? nil : Int64(bitPattern: raw.orig_rax) }

    /// That call's result, or its error number, negated.
    package var result: Int64 { Int64(bitPattern: raw.rax) }

    /// The call's first four.
    package func arguments(in tracee: Tracee) -> [UInt64]? { [raw.rdi, raw.rsi, raw.rdx, raw.r10] }

    /// Has the thread make its call again.
    package func restartCall(in tracee: Tracee, arguments: [UInt64]) {
      var restarting = self
      restarting.raw.rax = UInt64(bitPattern: Self.restartUnlessHandled)
      restarting.store(in: tracee)
    }

    /// Readies a system call for the instruction at `address`. Only its first three arguments change.
    package mutating func prepare(call number: Int64, arguments: [UInt64], at address: UInt64) {
      raw.rax = UInt64(bitPattern: number)
      raw.orig_rax = .max
      raw.rdi = arguments[0]
      raw.rsi = arguments[1]
      raw.rdx = arguments[2]
      raw.rip = address
    }

    @discardableResult
    package func store(in tracee: Tracee) -> Bool {
      withUnsafePointer(to: raw) { shark_ptrace_set_all(tracee.tid, $0) == 0 }
    }

    /// In the order of `mcontext_t`.
    package var signalContext: [UInt64] {
      [
        raw.r8, raw.r9, raw.r10, raw.r11, raw.r12, raw.r13, raw.r14, raw.r15, raw.rdi, raw.rsi, raw.rbp, raw.rbx,
        raw.rdx,
        raw.rax, raw.rcx, raw.rsp, raw.rip,
      ]
    }
  }
#endif
