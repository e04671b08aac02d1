import CLinux
import SharkSystem

/// Something that happened to the running thread.
package enum TraceEvent {
  case callEntry(number: Int64, arguments: InlineArray<6, Int64>)
  case callExit(number: Int64, result: Int64)
  /// Only some architectures say how the page was accessed.
  case faultEntry(address: UInt64, isPresent: Bool?, isWrite: Bool?, isInKernel: Bool)
  case faultExit(isMajor: Bool)
  case interruptEntry(name: String)
  case interruptExit
  /// What the scheduler says just before a switch. Tracepoints give thread IDs as the first PID namespace has them.
  case leaving(globalID: Int32, state: Int64, priority: Int64)
  case switchOut(isPreempted: Bool)
  case switchIn
  case waking(globalID: Int32, name: String, isFromInterrupt: Bool)
}

/// A source of one kind of `TraceEvent`.
package struct Probe: Sendable {
  package enum Kind: Equatable, Sendable {
    case faultEntry(ArchitectureTracepoints.FaultBits)
    case callEntry, callExit, plainFaultEntry, minorFault, majorFault, deviceEntry, softEntry, interruptExit
    case vectorEntry(String)
    case leaving, contextSwitch, waking
  }

  package let kind: Kind
  private let tracepoint: Tracepoint?

  /// One of the kernel's software events, which need no tracefs.
  package init(_ kind: Kind) { (self.kind, tracepoint) = (kind, nil) }

  package init?(_ kind: Kind, at name: String, in files: TraceFileSystem) {
    let fields =
      switch kind {
      case .callEntry: ["id", "args"]
      case .callExit: ["id", "ret"]
      case .faultEntry: ["address", "error_code", "common_flags"]
      case .deviceEntry: ["name"]
      case .softEntry: ["vec"]
      case .leaving: ["prev_pid", "prev_state", "prev_prio"]
      case .waking: ["pid", "comm", "common_flags"]
      default: [String]()
      }
    guard let tracepoint = Tracepoint(name, fields: fields, in: files) else { return nil }
    self.kind = kind
    self.tracepoint = tracepoint
  }

  /// With its group. Nil for a software event.
  package var tracepointName: String? { tracepoint?.name }

  /// Records every `period`th occurrence, with no stack.
  package func attributes(period: UInt64 = 1) -> EventAttributes {
    let counter =
      switch kind {
      case .plainFaultEntry: PERF_COUNT_SW_PAGE_FAULTS
      case .minorFault: PERF_COUNT_SW_PAGE_FAULTS_MIN
      case .majorFault: PERF_COUNT_SW_PAGE_FAULTS_MAJ
      default: PERF_COUNT_SW_CONTEXT_SWITCHES
      }
    let source = tracepoint.map { EventAttributes.tracepoint($0.identifier) }
    return (source ?? EventAttributes(software: counter, includesKernel: true)).traced(period: period)
  }

  /// In the order of `linux/interrupt.h`.
  private static let softInterrupts = "HI TIMER NET_TX NET_RX BLOCK IRQ_POLL TASKLET SCHED HRTIMER RCU".split(
    separator: " "
  ).map { "softirq " + $0 }

  /// Nil for a fault inside an interrupt, which the kernel does not resolve.
  package func decode(_ sample: PerfSample) -> TraceEvent? {
    let record = sample.raw
    let fields = tracepoint?.fields ?? []
    func number(_ index: Int) -> Int64 { fields[index].number(in: record) }
    // TRACE_FLAG_HARDIRQ, TRACE_FLAG_SOFTIRQ and TRACE_FLAG_NMI.
    var isInInterrupt: Bool { number(2) & 0x58 != 0 }
    switch kind {
    case .callEntry:
      return .callEntry(number: number(0), arguments: InlineArray { fields[1].number(in: record, element: $0) })
    case .callExit: return .callExit(number: number(0), result: number(1))
    case .faultEntry(let bits):
      let code = number(1)
      return isInInterrupt
        ? nil
        : .faultEntry(
          address: UInt64(bitPattern: number(0)), isPresent: code & bits.isPresent != 0,
          isWrite: code & bits.isWrite != 0,
          isInKernel: code & bits.isFromUser == 0)
    case .plainFaultEntry:
      return .faultEntry(address: sample.dataAddress, isPresent: nil, isWrite: nil, isInKernel: sample.isInKernel)
    case .minorFault, .majorFault: return .faultExit(isMajor: kind == .majorFault)
    case .deviceEntry: return .interruptEntry(name: fields[0].text(in: record))
    case .softEntry:
      return .interruptEntry(name: Self.softInterrupts.dropFirst(Int(number(0) & 0xFF)).first ?? "softirq")
    case .vectorEntry(let name): return .interruptEntry(name: name)
    case .interruptExit: return .interruptExit
    case .leaving: return .leaving(globalID: Int32(clamping: number(0)), state: number(1), priority: number(2))
    case .contextSwitch: return .switchOut(isPreempted: false)
    case .waking:
      return .waking(
        globalID: Int32(clamping: number(0)), name: fields[1].text(in: record), isFromInterrupt: isInInterrupt)
    }
  }
}
