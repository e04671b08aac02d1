import SharkModel

/// The tracepoints of a system trace that the kernel defines for each architecture apart.
package struct ArchitectureTracepoints: Sendable {
  /// The bits of a fault's `error_code`.
  package struct FaultBits: Equatable, Sendable {
    let isPresent: Int64
    let isWrite: Int64
    let isFromUser: Int64
  }

  package let faults: [String]
  package let faultBits: FaultBits
  /// The interrupts that no device raises: the stem of their tracepoints, and the name to show.
  package let vectors: [(stem: String, name: String)]
}

extension Architecture {
  /// Nil where Shark cannot record a system trace.
  package var tracepoints: ArchitectureTracepoints? {
    guard self == .amd64 else { return nil }
    return ArchitectureTracepoints(
      faults: ["exceptions/page_fault_user", "exceptions/page_fault_kernel"],
      // X86_PF_PROT, X86_PF_WRITE and X86_PF_USER.
      faultBits: .init(isPresent: 1, isWrite: 2, isFromUser: 4),
      vectors: [
        ("irq_vectors/call_function", "function call"), ("irq_vectors/call_function_single", "function call"),
        ("irq_vectors/local_timer", "timer"), ("irq_vectors/reschedule", "reschedule"),
      ])
  }
}
