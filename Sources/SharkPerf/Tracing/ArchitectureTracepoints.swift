import SharkModel

/// The tracepoints of a system trace that the kernel defines for each architecture apart.
package struct ArchitectureTracepoints: Sendable {
  /// The bits of a fault's `error_code`.
  package struct FaultBits: Equatable, Sendable {
    let isPresent: Int64
    let isWrite: Int64
    let isFromUser: Int64
  }

  /// Nil where there are none, and a software event has to do.
  package let faults: (names: [String], bits: FaultBits)?
  /// The interrupts that no device raises: the stem of their tracepoints, and the name to show.
  package let vectors: [(stem: String, name: String)]
}

extension Architecture {
  /// Nil where Shark cannot record a system trace.
  package var tracepoints: ArchitectureTracepoints? {
    // On arm64, the timer and the other CPUs interrupt as devices do.
    if self == .arm64 { return ArchitectureTracepoints(faults: nil, vectors: []) }
    guard self == .amd64 else { return nil }
    return ArchitectureTracepoints(
      // X86_PF_PROT, X86_PF_WRITE and X86_PF_USER.
      faults: (
        ["exceptions/page_fault_user", "exceptions/page_fault_kernel"], .init(isPresent: 1, isWrite: 2, isFromUser: 4)
      ),
      vectors: [
        ("irq_vectors/call_function", "function call"), ("irq_vectors/call_function_single", "function call"),
        ("irq_vectors/local_timer", "timer"), ("irq_vectors/reschedule", "reschedule"),
      ])
  }
}
