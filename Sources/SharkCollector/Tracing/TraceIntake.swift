import SharkConvert
import SharkModel
import SharkPerf
import SharkSystem

/// Hands the records of a trace to the converter, and keeps count of those that the kernel dropped.
final class TraceIntake {
  private struct Gap {
    let cpu: Int32
    var times: Range<Nanoseconds>
    var count: Int64 = 0
  }

  private let probes: ProbeSet
  private let converter: Converter
  private let readsAtEachSwitch: Bool
  private var duplicates = DuplicateFilter()
  private var gaps: [Gap] = []
  /// The threads whose latest record says that they blocked.
  private var blocked: [Int32: (task: TaskID, time: Nanoseconds, isBlocked: Bool)] = [:]
  private(set) var warnings: [String] = []
  /// Set once a thread may have two sets of events.
  var expectsDuplicates = false

  /// How much of a blocked thread's stack is read.
  private static let readingSize = 128 << 10
  private static let gapLimit = 1000

  init(probes: ProbeSet, converter: Converter, options: RecordingOptions) {
    (self.probes, self.converter, readsAtEachSwitch) = (probes, converter, options.tracing == .threadStates)
  }

  /// Sees a record as it arrives, ahead of its turn.
  func preview(_ record: PerfRecord) {
    guard readsAtEachSwitch, record.task.tid > 0, case .contextSwitch(let isOut, let isPreempted) = record.body,
      record.time >= blocked[record.task.tid]?.time ?? .zero
    else { return }
    blocked[record.task.tid] = (record.task, record.time, isOut && !isPreempted)
  }

  /// Reads the threads that have blocked since the last call, each with the time at which it has its turn.
  func readBlockedThreads() -> [(time: Nanoseconds, reading: ThreadReading)] {
    defer { blocked.removeAll(keepingCapacity: true) }
    return read(blocked.values.filter(\.isBlocked).map(\.task))
  }

  func read(_ tasks: [TaskID]) -> [(time: Nanoseconds, reading: ThreadReading)] {
    tasks.compactMap { task in
      let start = Nanoseconds.now
      guard task.tid > 0, let status = ThreadStatus(pid: task.pid, tid: task.tid) else { return nil }
      var stack: [UInt8] = []
      if case .blocked(_, let pointer, _) = status {
        stack = LiveProcess(task.tid).memory(at: RuntimeAddress(pointer), count: Self.readingSize)
      } else if case .blockedInKernel(_, isDenied: true) = status, warnings.isEmpty {
        warnings = [Self.denial]
      }
      return (.now, ThreadReading(task: task, time: start, status: status, stack: stack))
    }
  }

  private static var denial: String {
    let start = "Blocked threads have no stacks, only the kernel function that they wait in (--view waits): "
    guard let scope = Machine.setting("kernel/yama/ptrace_scope"), scope > 0 else {
      return start + "their memory cannot be read. Run with sudo, or give Shark CAP_SYS_PTRACE."
    }
    return start
      + "kernel.yama.ptrace_scope is \(scope). Run with sudo, \(scope == 1 ? "let Shark launch the program, " : "")"
      + "or allow it with: sudo sysctl kernel.yama.ptrace_scope=0"
  }

  func handle(_ record: PerfRecord, hasStack: Bool) {
    guard let tracer = converter.tracer, let (index, probe) = probes.source(of: record),
      !expectsDuplicates || duplicates.accepts(record, kind: index)
    else { return }
    switch record.body {
    case .sample(let sample):
      guard let event = probe?.decode(sample.raw) else { return }
      if hasStack { return converter.add(stack: sample, for: event, of: record) }
      tracer.add(event, of: record.task, cpu: record.cpu, at: record.time)
    case .contextSwitch(let isOut, let isPreempted):
      tracer.add(
        isOut ? .switchOut(isPreempted: isPreempted) : .switchIn, of: record.task, cpu: record.cpu, at: record.time)
    case .task(.map(let task, let region)) where ProgramMessage(mappedPath: region.path) == nil:
      tracer.map(region, in: task)
    default: break
    }
  }

  func forget(_ tid: Int32) { duplicates.forget(tid) }

  func noteGap(onCPU cpu: Int32, _ times: Range<Nanoseconds>) {
    if gaps.count == Self.gapLimit { gaps.removeFirst() }
    gaps.append(Gap(cpu: cpu, times: times))
  }

  /// The kernel gives the count with the first record after a gap.
  func noteLoss(of count: Int64, onCPU cpu: Int32, at time: Nanoseconds) {
    guard let index = gaps.lastIndex(where: { $0.cpu == cpu && $0.times.lowerBound <= time }) else { return }
    gaps[index].count += count
  }

  func marks(since origin: Nanoseconds) -> [Mark] {
    gaps.map { gap in
      let detail =
        gap.count > 0 ? "dropped \(gap.count.counting("event"))" : "had a full ring, and may have dropped events"
      return Mark(
        name: "gap", detail: "CPU \(gap.cpu) \(detail)", start: gap.times.lowerBound, end: gap.times.upperBound
      )
      .shifted(by: .zero - origin)
    }
  }
}
