import SharkConvert
import SharkModel
import SharkPerf
import SharkSystem

/// Reads the records of a trace, and looks at blocked threads from outside where the kernel gives no stacks.
final class TraceReader: RecordReader {
  let tracer: Tracer
  private var warnings: [String] = []
  /// Set once a thread may have two sets of events.
  var expectsDuplicates = false
  var runtimeFrames: RuntimeFrames?
  private let probes: ProbeSet
  private let pipeline: Pipeline
  private let readsAtEachSwitch: Bool
  private var duplicates = DuplicateFilter()
  /// Nil where paths are left out.
  private var descriptorNames: DescriptorNames?

  /// How much of a blocked thread's stack is read.
  private static let readingSize = 128 << 10

  init(probes: ProbeSet, tracing: Tracing, period: Nanoseconds, namesFiles: Bool, in pipeline: Pipeline) {
    self.probes = probes
    tracer = Tracer(tracing, period: period, architecture: Machine.architecture, in: pipeline)
    self.pipeline = pipeline
    readsAtEachSwitch = tracing == .threadStates
    descriptorNames = namesFiles ? DescriptorNames() : nil
    tracer.seesWakeUps = probes.seesWakeUps && probes.seesAllWakeUps
    switch probes.namer {
    case .success: tracer.naming = .byKernel
    case .failure: tracer.naming = .byReadings
    case nil: break
    }
  }

  func describe(in run: inout Run) {
    run.warnings += warnings
    guard let namer = probes.namer else { return }
    run.settings[Run.fileNamesKey] = tracer.naming == .byKernel ? "bpf" : "proc"
    guard case .failure(let failure) = namer else { return }
    let start =
      "Calls have no paths, and only descriptors that stay open for some milliseconds have names. The rest needs a BPF program, and"
    run.warnings.append(([start, failure.message] + failure.advice).joined(separator: " "))
  }

  private var tasks: TaskTracker { pipeline.tasks }

  func wantsStacks(of kind: RingKind) -> Bool { kind == .waitStacks || kind == .otherStacks }

  /// Notes that the events were switched on or off at `time`.
  func noteSwitch(isOn: Bool, at time: Nanoseconds, in queue: RecordQueue) {
    queue.add(at: time) { [tracer] in isOn ? tracer.begin(at: time) : tracer.end(at: time) }
    guard isOn else { return }
    read(tasks.liveThreads, withKernelStacks: true, into: queue)
    readTimes(of: tasks.liveThreads, into: queue)
  }

  /// Sees records as they arrive, ahead of their turn.
  func preview(_ loads: [RingLoad], in queue: RecordQueue) {
    var latestSwitches: [TaskID: (time: Nanoseconds, isBlocked: Bool)] = [:]
    let wantsSwitches = readsAtEachSwitch || !tracer.seesWakeUps
    for load in loads where load.kind == .trace {
      if let end = load.fullUntil, load.latest < end {
        queue.add(at: load.latest) { [tracer] in tracer.noteGap(onCPU: load.cpu, from: load.latest, until: end) }
      }
      for (index, entry) in load.records.entries.enumerated() where wantsSwitches && entry.kind == .other {
        guard let record = load.records[index], case .contextSwitch(let isOut, let isPreempted) = record.body,
          record.time >= latestSwitches[record.task]?.time ?? .zero, !probes.isCPUWide || tasks.isLive(record.task.pid)
        else { continue }
        latestSwitches[record.task] = (record.time, isOut && !isPreempted)
      }
    }
    if readsAtEachSwitch {
      read(latestSwitches.filter(\.value.isBlocked).map(\.key), withKernelStacks: false, into: queue)
    }
    readTimes(of: Array(latestSwitches.keys), into: queue)
  }

  func readWantedDescriptors(into queue: RecordQueue) {
    for (task, descriptor) in tracer.takeWantedDescriptors() {
      let start = Nanoseconds.now
      let name = descriptorNames?.name(of: descriptor, inThread: task.tid)
      queue.add(at: .now) { [tracer] in tracer.add(name, ofDescriptor: descriptor, in: task, readAt: start) }
    }
  }

  /// After a wake-up that goes unseen, only the kernel's own count says how long the thread waited for a CPU.
  private func readTimes(of threads: [TaskID], into queue: RecordQueue) {
    for task in threads where task.tid > 0 && !tracer.seesWakeUps {
      guard let times = ThreadFiles(task).times else { continue }
      queue.add(at: .now) { [tracer] in tracer.add(waitingForCPU: times.waitingForCPU, of: task) }
    }
  }

  func handle(_ record: PerfRecord, from load: RingLoad, unwound: UnwoundStack?) {
    guard let (index, probe) = probes.source(of: record),
      !expectsDuplicates || probes.isCPUWide(source: index) || duplicates.accepts(record, kind: index)
    else { return }
    switch record.body {
    case .sample(let sample) where probe == nil && probes.isOfNames(source: index):
      if tasks.isLive(record.task), let name = FileNamer.decode(sample.raw) { tracer.add(name, of: record.task) }
    case .sample(let sample):
      guard let event = probe?.decode(sample) else { return }
      guard wantsStacks(of: load.kind) else {
        return tracer.add(event, of: record.task, cpu: record.cpu, at: record.time)
      }
      let raw = pipeline.withRuntimeFrames(SampleFormat.native.sample(from: sample), of: record)
      tracer.add(raw, unwound: unwound, for: event, of: record.task, cpu: record.cpu, at: record.time)
    case .contextSwitch(let isOut, let isPreempted):
      let event: TraceEvent = isOut ? .switchOut(isPreempted: isPreempted) : .switchIn
      tracer.add(event, of: record.task, cpu: record.cpu, at: record.time)
    case .task(.map(let task, let region)) where ProgramMessage(mappedPath: region.path) == nil:
      tracer.map(region, in: task)
    default: break
    }
  }

  /// Takes an event after the task tracker has.
  func handle(_ event: TaskEvent, at time: Nanoseconds) {
    tracer.handle(event, at: time)
    if case .exit(let task) = event { duplicates.forget(task.tid) }
  }

  /// A reading has its turn at its end, by when the records show whether the thread ran meanwhile.
  private func read(_ threads: [TaskID], withKernelStacks: Bool, into queue: RecordQueue) {
    for task in threads where task.tid > 0 {
      let start = Nanoseconds.now
      guard let status = ThreadStatus(pid: task.pid, tid: task.tid) else { continue }
      var stack: [UInt8] = []
      if case .blocked(_, let pointer, _) = status {
        stack = LiveProcess(task.tid).memory(at: RuntimeAddress(pointer), count: Self.readingSize)
      } else if case .blockedInKernel(_, isDenied: true) = status, warnings.isEmpty {
        warnings = [Self.denial]
      }
      var reading = ThreadReading(task: task, time: start, status: status, stack: stack)
      reading.file = descriptorNames?.file(of: status, inThread: task.tid)
      if withKernelStacks { reading.kernelStack = LiveProcess(task.pid).kernelStack(ofThread: task.tid) }
      if !stack.isEmpty { reading.runtime = runtimeFrames?.reading(ofBlocked: task) }
      queue.add(at: .now) { [tracer, reading] in tracer.add(reading) }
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
}
