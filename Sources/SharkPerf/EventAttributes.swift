import CLinux
import Glibc
import SharkModel
import SharkSystem

/// What to ask `perf_event_open` for. The names follow perf_event_open(2).
package struct EventAttributes: Sendable {
  var raw = perf_event_attr()

  init(software counter: perf_sw_ids, includesKernel: Bool) {
    raw.size = UInt32(PERF_ATTR_SIZE_VER5)
    raw.type = PERF_TYPE_SOFTWARE.rawValue
    raw.config = UInt64(counter.rawValue)
    raw.sample_type = SampleFields.identity.rawValue
    raw.sample_id_all = 1
    raw.use_clockid = 1
    raw.clockid = CLOCK_MONOTONIC
    raw.exclude_hv = 1
    // Newer kernels refuse an ordinary user unless both are set.
    if !includesKernel { (raw.exclude_kernel, raw.exclude_callchain_kernel) = (1, 1) }
  }

  /// Samples the stack every `period` of CPU time.
  package static func timer(period: Nanoseconds, registers: UInt64, includesKernel: Bool) -> Self {
    var event = Self(software: PERF_COUNT_SW_CPU_CLOCK, includesKernel: includesKernel)
    event.raw.sample_period = UInt64(period.count)
    event.raw.sample_type |= SampleFields([.address, .callChain, .userRegisters, .userStack]).rawValue
    event.raw.sample_regs_user = registers
    event.raw.sample_stack_user = UInt32(SamplingOptions.largestStackCopy)
    return event
  }

  /// Reports mappings, names, forks and exits. A disabled event would report none, so this is not the timer's job.
  package static var tracker: Self { Self(software: PERF_COUNT_SW_DUMMY, includesKernel: false).trackingTasks }

  /// The same event, which while it is enabled also does a tracker's job.
  package var trackingTasks: Self {
    var event = self
    event.raw.mmap = 1
    event.raw.mmap2 = 1
    event.raw.comm = 1
    event.raw.comm_exec = 1
    event.raw.task = 1
    return event
  }

  /// The same event, which also reports forks, execs and exits.
  package var trackingLives: Self {
    var event = trackingTasks
    event.raw.mmap = 0
    event.raw.mmap2 = 0
    return event
  }

  /// The same CPU-wide event, with no samples while a CPU has nothing to do.
  package var withoutIdleTime: Self {
    var event = self
    event.raw.exclude_idle = 1
    return event
  }

  /// Counts a task's CPU time, in the kernel too.
  package static var cpuTime: Self { Self(software: PERF_COUNT_SW_TASK_CLOCK, includesKernel: false) }

  /// Counts the hits of a tracepoint.
  package static func tracepoint(_ identifier: UInt64) -> Self {
    var event = Self(software: PERF_COUNT_SW_DUMMY, includesKernel: true)
    event.raw.type = PERF_TYPE_TRACEPOINT.rawValue
    event.raw.config = identifier
    return event
  }

  /// Reports each context switch, which an ordinary user may ask for; and every mapping, of data too.
  package static func switches(withMappings: Bool) -> Self {
    var event = Self(software: PERF_COUNT_SW_DUMMY, includesKernel: false)
    event.raw.context_switch = 1
    if withMappings { (event.raw.mmap_data, event.raw.mmap2) = (1, 1) }
    return event.traced(period: 0)
  }

  /// Takes the records of a BPF program, in the layout of a trace's events.
  package static var programOutput: Self {
    Self(software: PERF_COUNT_SW_BPF_OUTPUT, includesKernel: true).traced(period: 1)
  }

  package func traced(period: UInt64) -> Self {
    var event = self
    event.raw.sample_period = period
    event.raw.sample_type |= SampleFields.raw.rawValue
    // The events of a ring have one layout, so all have this field where faults need it.
    if Machine.architecture.tracepoints?.faults == nil { event.raw.sample_type |= SampleFields.dataAddress.rawValue }
    return event
  }

  /// With the user's stack. Except at a context switch, the kernel's would only show the way to the tracepoint.
  package func withUserStack(registers: UInt64, andKernelStack: Bool = false) -> Self {
    var event = self
    event.raw.sample_type |= SampleFields([.callChain, .userRegisters, .userStack]).rawValue
    event.raw.sample_regs_user = registers
    event.raw.exclude_callchain_kernel = andKernelStack ? 0 : 1
    return event
  }

  package static var cycles: Self {
    var event = cpuTime
    event.raw.type = PERF_TYPE_HARDWARE.rawValue
    event.raw.config = UInt64(PERF_COUNT_HW_CPU_CYCLES.rawValue)
    return event
  }

  /// Counts the CPU time of a task's descendants, and reports that of each as it exits.
  package static var cpuTimeOfDescendants: Self {
    var event = cpuTime
    event.raw.inherit = 1
    event.raw.inherit_stat = 1
    return event
  }

  /// Does nothing but own a ring, whose reader wakes when `watermark` bytes wait.
  static func ringOwner(watermark: Int) -> Self {
    var event = Self(software: PERF_COUNT_SW_DUMMY, includesKernel: false)
    event.raw.disabled = 1
    event.raw.watermark = 1
    event.raw.wakeup_watermark = UInt32(watermark)
    return event
  }

  /// The same event, disabled at first. With `inherited` it follows new threads and children.
  package func disabled(inherited: Bool, untilExec: Bool = false) -> Self {
    var event = self
    event.raw.disabled = 1
    event.raw.inherit = inherited ? 1 : 0
    event.raw.enable_on_exec = untilExec ? 1 : 0
    return event
  }

  package func copying(stackBytes: Int) -> Self {
    var event = self
    event.raw.sample_stack_user = UInt32(stackBytes)
    return event
  }

  /// Reading the event also gives the number of records lost (Linux 6.0). A ring reports a loss only with its next record.
  package var countingLosses: Self {
    var event = self
    event.raw.read_format |= UInt64(PERF_FORMAT_LOST.rawValue)
    return event
  }

  /// Whether its samples have stacks, and it takes a BPF program of its own. A tracepoint's is shared with all its users.
  package var takesSampleProgram: Bool {
    raw.sample_stack_user > 0 && layout.fields.contains(.userStack) && raw.type != PERF_TYPE_TRACEPOINT.rawValue
  }

  package var countsLosses: Bool { raw.read_format & UInt64(PERF_FORMAT_LOST.rawValue) != 0 }

  /// Keeps each task's timer with that task (Linux 6.12). Otherwise the kernel swaps the timers of a parent and its
  /// child at a context switch, and a child that exits takes the parent's part of a period with it.
  /// Such timers can have periods of their own, so each sample gives its timer's.
  package var boundToItsTask: Self {
    var event = self
    event.raw.sample_type |= SampleFields([.values, .period]).rawValue
    return event
  }

  package var isBoundToItsTask: Bool { layout.fields.contains(.values) }

  package var layout: RecordLayout {
    RecordLayout(
      fields: SampleFields(rawValue: raw.sample_type), readFormat: raw.read_format, registerMask: raw.sample_regs_user)
  }
}
