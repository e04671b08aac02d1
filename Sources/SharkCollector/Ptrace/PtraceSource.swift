import SharkConvert
import SharkModel
import SharkPerf
import SharkSystem

/// A time profile or thread states without perf events. A thread of its own takes the samples; this is the side that
/// gives them their turn.
final class PtraceSource: EventSource {
  private typealias Turn = (time: Nanoseconds, sighting: Sighting, mapping: CodeMapping?)

  private let context: RecordingContext
  private let harm: String?
  private let link: SamplerLink
  private let destination: TimerReader.Destination
  private let runtimeFinder = RuntimeFinder()
  private var worker: WorkerThread?
  private var placement = Placement()
  private var waiting: ArraySlice<Turn> = []
  private var horizon = Nanoseconds.zero
  private var books = SamplerBooks()
  private var cpuTimes: [Int32: Nanoseconds] = [:]
  /// The weight of the samples that were not admitted.
  private var refusedTime = Nanoseconds.zero

  /// How soon the main thread looks after a sampler that has not been heard from.
  private static let longestSilence = Nanoseconds.milliseconds(100)
  /// Shorter intervals would keep the target stopped for most of its time.
  static let shortestInterval = Nanoseconds.microseconds(100)

  private var pipeline: Pipeline { context.pipeline }
  private var tasks: TaskTracker { context.pipeline.tasks }
  private var tracer: Tracer? { if case .trace(let tracer) = destination { tracer } else { nil } }

  static func maker(of plan: KernelPlan, on scope: TargetScope, mailbox: Mailbox?) throws(Failure) -> SourceMaker {
    guard plan.options.interval >= shortestInterval else {
      throw Failure(
        "cannot sample every \(plan.options.interval): the shortest interval of the ptrace sampler is \(shortestInterval).",
        "Choose a longer --interval.")
    }
    for pid in scope.pids {
      if let refusal = Refusal.ptrace(pid, isLaunched: !scope.isAttached) { throw refusal }
    }
    return { context throws(Failure) in try PtraceSource(plan: plan, mailbox: mailbox, context: context) }
  }

  private init(plan: KernelPlan, mailbox: Mailbox?, context: RecordingContext) throws(Failure) {
    self.context = context
    // Finding that out starts a child, which must not be the sampler's tracee.
    harm = Refusal.harmOfPtrace
    link = try startingThreads { () throws(SystemError) in try SamplerLink() }
    destination =
      plan.tracing == .threadStates
      ? .trace(Tracer(.threadStates, period: plan.period, architecture: Machine.architecture, in: context.pipeline))
      : .series(context.pipeline.sampleWriter(for: .timeProfile(period: plan.period).withTasks))
    tracer?.logsUnsampledTime = false
    context.inspector.clocks = self
    tasks.learnsOfForksLate = true
    runtimeFinder.watcher = link
    if plan.readsRuntimeFrames { tasks.code.runtimeFinder = runtimeFinder }
    link.pythonSalt.store(pipeline.stacks.python.codes.salt, ordering: .relaxed)
    try adoptTarget()
    let job = SamplerThread.Job(
      plan: plan, pids: tasks.livePIDsInOrder, storesArguments: context.inspector.storesArguments,
      launchMailbox: mailbox, isLaunched: !context.target.scope.isAttached)
    let started = Semaphore()
    TraceeNews.silenceStops()
    link.isOn.store(context.startsAtOnce, ordering: .releasing)
    worker = try startingThreads { [link] () throws(SystemError) in
      try WorkerThread(name: "shark-ptrace") { SamplerThread.run(job, link: link, started: started) }
    }
    started.wait()
  }

  deinit { close() }

  private func adoptTarget() throws(Failure) {
    let scope = context.target.scope
    if case .command(let pid, let name) = scope { return tasks.adoptCommand(pid, named: name, at: .now) }
    for process in LiveProcess.families(of: scope.pids) where !tasks.isLive(process.pid) {
      if let snapshot = context.inspector.snapshot(of: process.pid) { tasks.adopt(snapshot) }
    }
    guard !tasks.livePIDs.isEmpty else { throw Refusal.noSuchProcess(scope.pids[0]) }
  }

  var descriptors: [FileDescriptor] { [link.batches.descriptor] }
  var nextDeadline: Nanoseconds { .now + Self.longestSilence }

  func setOn(_ isOn: Bool) { link.isOn.store(isOn, ordering: .releasing) }

  func receive() -> Nanoseconds {
    releaseEndedTracees()
    // A short command may be gone before the sampler has seen it.
    if let pid = context.target.scope.pids.first, let command = context.inspector.takeLaunchedCommand(of: pid) {
      tasks.setArguments(command, of: pid)
    }
    var busyCPUs: Set<Int32> = []
    for batch in link.batches.takeAll() ?? [] {
      for (time, sighting) in batch.sightings {
        if case .sample(let sample) = sighting { busyCPUs.insert(sample.cpu) }
        receive(sighting, at: time)
      }
      horizon = batch.horizon
      books = batch.books
    }
    pipeline.stacks.python.codes.renewIfFull()
    link.pythonSalt.store(pipeline.stacks.python.codes.salt, ordering: .relaxed)
    if horizon == .never {
      placement.useAllCPUs()
    } else if !busyCPUs.isEmpty {
      placement.noteUse(of: busyCPUs, at: .now)
    }
    return horizon
  }

  /// What has to be fetched from a live process is fetched now, and not in its turn.
  private func receive(_ sighting: Sighting, at time: Nanoseconds) {
    var mapping: CodeMapping?
    switch sighting {
    case .task(.map(_, let region)) where ProgramMessage(mappedPath: region.path) != nil: return
    case .task(.map(let task, let region)):
      // Code that was copied from a file may have lost its first mapping before the sampler saw that.
      mapping = tasks.code.mapping(of: region, in: task, mappedAt: region.inode == 0 ? nil : time)
    case .task(.exec(let task, _)): tasks.code.forget(task.pid)
    case .processEnded(let pid): tasks.code.forget(pid)
    case .pythonCode(let chain): return pipeline.stacks.python.codes.add(newCodeOf: chain)
    case .message(let text, let task, let time):
      _ = context.agenda.add(mappedPath: ProgramMessage.pathPrefix + text, of: task, at: time)
      return
    default: break
    }
    waiting.append((time, sighting, mapping))
  }

  var nextTime: Nanoseconds { waiting.first?.time ?? .never }

  func deliver(upTo end: Nanoseconds) throws(Failure) {
    if let failure = books.failure { throw failure }
    while let turn = waiting.first, turn.time <= end {
      waiting.removeFirst()
      handle(turn)
    }
    if waiting.isEmpty { waiting = [] }
  }

  private func handle(_ turn: Turn) {
    let time = turn.time
    switch turn.sighting {
    // An agent or a message may have told of it first.
    case .task(.fork(let task, _)) where tasks.isLive(task): break
    case .task(let event):
      tasks.handle(event, at: time, mapping: turn.mapping)
      if case .fork(let task, _) = event {
        tracer?.awaitLook(at: task, from: time)
      } else {
        tracer?.handle(event, at: time)
      }
    case .arguments(let arguments, let pid): if !arguments.isEmpty { tasks.setArguments(arguments, of: pid) }
    case .processEnded(let pid): tasks.end(pid, at: time)
    case .cpuTime(let total, let tid): cpuTimes[tid] = total
    case .sample(let sample): add(sample, at: time)
    case .look(let look): tracer?.add(look, at: time)
    case .reading(let reading):
      link.waitingBytes.subtract(reading.stack.count, ordering: .relaxed)
      tracer?.add(reading)
    case .switched(let isOn): if isOn { tracer?.begin(at: time) } else { tracer?.end(at: time) }
    case .pythonCode, .message: break
    }
  }

  private func add(_ sample: StoppedSample, at time: Nanoseconds) {
    link.waitingBytes.subtract(sample.stack.count, ordering: .relaxed)
    guard pipeline.admission.isOpen else {
      refusedTime += sample.weight
      return
    }
    for _ in 0..<sample.count { context.agenda.noteTimerSample(at: time) }
    let entry = tasks.entry(for: sample.task, at: time)
    if entry.agentCoverage == .allTime { link.covered.withLock { _ = $0.insert(sample.task.tid) } }
    if entry.agentCoverage.includes(kernel: sample.registers?.call != nil) { return }
    tasks.code.jit.pass(to: time)
    let stack = stack(of: sample, in: entry)
    switch destination {
    case .series(let writer):
      writer.add(
        stack, count: sample.count, weight: sample.weight.count, of: entry.threadID, cpu: sample.cpu,
        task: sample.runtime?.tasks?.task, at: time)
    case .trace(let tracer): tracer.add(lookedSample: stack, weight: sample.weight, of: sample.task, at: time)
    }
  }

  private func stack(of sample: StoppedSample, in entry: TaskEntry) -> StackID {
    guard let registers = sample.registers else { return .absent }
    return registers.signalContext.withUnsafeBytes { context in
      sample.stack.withUnsafeBytes { bytes in
        var raw = SampleFormat.native.sample(signalContext: context, stack: bytes)
        raw.isInKernel = registers.call != nil
        raw.canBeUnwound = !registers.is32Bit
        raw.runtime = sample.runtime
        return sample.chain.withUnsafeBufferPointer { chain in
          raw.userChain = chain
          return pipeline.stacks.stack(of: raw, in: entry)
        }
      }
    }
  }

  func stop() -> Nanoseconds {
    let end = Nanoseconds.now
    close()
    return end
  }

  func describe(in run: inout Run) {
    run.excludesKernel = true
    if tracer != nil { run.settings["wake-ups"] = "false" }
    run.settings[Sampler.blindedKey] = books.wasBlinded ? "true" : nil
    run.ledger.merge(books.ledger)
    runtimeFinder.describe(in: &run, reading: .stopped, stacks: pipeline.stacks)
    run.warnings += books.warnings + [harm].compactMap { $0 }
  }

  func closeBooks(in run: inout Run) -> Bool {
    run.cpuTime = max(.zero, books.cpuTime - refusedTime)
    return refusedTime == .zero
  }

  func close() {
    link.isStopping.store(true, ordering: .releasing)
    guard let worker = worker.take() else { return }
    while !link.hasEnded.load(ordering: .acquiring) {
      releaseEndedTracees()
      waitUntilReadable([], timeout: .milliseconds(1))
    }
    worker.join()
  }

  /// An `exec` waits until its other threads have been reaped, and the sampler may itself be waiting for that `exec`.
  private func releaseEndedTracees() {
    for tracee in link.seized.withLock({ $0 }) { tracee.releaseIfEnded() }
  }
}

extension PtraceSource: ThreadClocks {
  func isWatched(_ tid: Int32) -> Bool { true }
  func takeCPUTime(of tid: Int32) -> Nanoseconds? { cpuTimes.removeValue(forKey: tid) }
}
