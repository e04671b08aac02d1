import CHeapProtocol
import Glibc
import SharkCollector
import SharkConvert
import SharkModel
import SharkSystem

/// The allocations of a launched command and its descendants, from the agent that each of them loads.
final class AgentSource: EventSource {
  private(set) var nextDeadline = Nanoseconds.zero
  /// The rings are not in one order, so all that is known is that no event is left from before this.
  private(set) var nextTime = Nanoseconds.zero

  /// They stay open, since the loader may reach them through Shark's descriptors.
  private let agents: [AgentLibrary]
  private let reception: Reception
  private let context: HeapContext
  /// In the order of their greetings.
  private var processes: [AgentProcess] = []
  private var totals = HeapTotals()
  private var nextLook = Nanoseconds.zero
  /// What `receive` last returned.
  private var horizon = Nanoseconds.zero
  private var isStopped = false

  private var untraced: UntracedCode { context.untraced }
  private var launches: LaunchBook { context.launches }

  private static let idleInterval = Nanoseconds.milliseconds(5)
  private static let busyInterval = Nanoseconds.milliseconds(1)
  /// Each process adds a millisecond to it.
  private static let lookInterval = Nanoseconds.milliseconds(20)
  /// An event has its time a moment before it is in the ring.
  private static let ringDelay = Nanoseconds.microseconds(200)
  /// The processes share this much time in a round of reading, so that the recorder soon sees a signal.
  private static let roundLength = Nanoseconds.milliseconds(50)

  /// `libraries` are those that the command itself needs.
  static func maker(plan: HeapPlan, libraries: [String], warning: String? = nil) throws(Failure) -> SourceMaker {
    let preloaded = Machine.environment("LD_PRELOAD").map { [$0] } ?? []
    let names = (libraries + preloaded).contains(where: HeapTrace.hasOwnOperators) ? ["heap", "heap-new"] : ["heap"]
    let agents = try names.map { name throws(Failure) in try AgentLibrary(name) }
    let untraced = UntracedCode()
    let reception = try Reception(untraced: untraced)
    setenv("LD_PRELOAD", (agents.map(\.loaderPath) + preloaded).joined(separator: ":"), 1)
    let options =
      (plan.readsRuntimeFrames ? SHARK_HEAP_WITH_RUNTIME_FRAMES : 0)
      | (plan.tracesPythonObjects ? SHARK_HEAP_WITH_PYTHON_OBJECTS : 0)
    setenv(SHARK_HEAP_VARIABLE, "\(reception.socketName):\(reception.token):\(plan.sampleBytes ?? 0):\(options)", 1)
    return { recording in
      recording.pipeline.tasks.code.runtimeFinder = plan.readsRuntimeFrames ? RuntimeFinder() : nil
      let context = HeapContext(
        pipeline: recording.pipeline, agenda: recording.agenda, sampleBytes: plan.sampleBytes,
        storesArguments: recording.inspector.storesArguments, untraced: untraced)
      return AgentSource(
        target: recording.target, agents: agents, reception: reception, context: context, warning: warning)
    }
  }

  private init(
    target: any RecordingTarget, agents: [AgentLibrary], reception: Reception, context: HeapContext, warning: String?
  ) {
    self.agents = agents
    self.reception = reception
    self.context = context
    if let warning { totals.warnings.insert(warning) }
    guard case .command(let pid, let name) = target.scope else { return }
    launches.expect(LaunchBook.Launch(pid: pid, path: target.subject, obstacle: nil))
    context.tasks.adoptCommand(pid, named: name, at: .now)
  }

  var descriptors: [FileDescriptor] { [reception.socket.file] }

  func receive() -> Nanoseconds {
    let now = Nanoseconds.now
    // What greets after the stop is not part of the recording, and would find its ring open.
    if isStopped { return .never }
    admitArrivals(at: now)
    if now >= nextLook { lookAtProcesses() }
    nextDeadline = now + Self.idleInterval
    horizon = now - Self.ringDelay
    return horizon
  }

  private func admitArrivals(at now: Nanoseconds) {
    for arrival in reception.takeArrivals(at: now) {
      let greeting = arrival.greeting
      if !greeting.isFork { launches.noteGreeting(ownPID: greeting.ownPID, pid: arrival.pid, at: greeting.time) }
      if let previous = processes.last(where: { $0.pid == arrival.pid }),
        greeting.time < previous.watch.end?.time ?? .never
      {
        // A fork can have that ID only if the earlier process has gone.
        previous.watch.end = (greeting.time, greeting.isFork ? .exit : .exec)
      }
      if let ring = arrival.ring { processes.append(AgentProcess(arrival, ring: ring, context: context)) }
    }
  }

  private func lookAtProcesses() {
    for process in processes where process.watch.end == nil { process.watch.look(at: process.program) }
    nextLook = .now + Self.lookInterval + .milliseconds(Int64(processes.count))
  }

  func deliver(upTo time: Nanoseconds) throws(Failure) {
    guard time >= nextTime else { return }
    nextTime = time + Nanoseconds(1)
    // Before the horizon, a request waits for every event that precedes it. At the horizon, the next round can go on.
    let mayPause = time == horizon && !isStopped
    let share = Nanoseconds(Self.roundLength.count / Int64(max(1, processes.count)))
    // A process's next program must wait until the one before has been read.
    var unfinishedPIDs: Set<Int32> = []
    var ended: Set<ObjectIdentifier> = []
    defer { if !ended.isEmpty { processes.removeAll { ended.contains(ObjectIdentifier($0)) } } }
    for process in processes where process.start <= time && !unfinishedPIDs.contains(process.pid) {
      if !exchange(&process.hasBegun, with: true) { process.program.begin() }
      let isOver = process.watch.end.map { $0.time <= time } ?? false
      let stage: AgentProcess.Stage = isOver ? .processEnded : isStopped && time == .never ? .recordingEnded : .running
      let progress = try process.read(upTo: time, stage: stage, pausingAt: mayPause ? .now + share : .never)
      if progress != .idle {
        let isBehind = progress == .outOfTime || process.ring.backlog > HeapRing.batch
        nextDeadline = min(nextDeadline, isBehind ? .zero : .now + Self.busyInterval)
      }
      if progress == .outOfTime {
        unfinishedPIDs.insert(process.pid)
      } else if isOver {
        end(process)
        ended.insert(ObjectIdentifier(process))
      }
    }
  }

  private func end(_ process: AgentProcess) {
    guard let (time, cause) = process.watch.end else { return }
    let program = process.program
    let isExec = cause != .exit || program.isInExec
    if isExec { context.writer.releaseAll(in: process.heap, at: time) }
    context.mappings.end(process.mappings, byExec: isExec, at: time)
    if cause == .exit { context.tasks.end(process.pid, at: program.exitTime ?? time) }
    if case .execWithoutAgent(let path) = cause, !program.isInExec { untraced.add(.unannouncedExec, of: path) }
    settle(process)
  }

  private func settle(_ process: AgentProcess) {
    process.closeBooks()
    launches.settle(process.program.greeting.ownPID)
    totals.add(process, tracesOperators: agents.count > 1)
  }

  func stop() -> Nanoseconds {
    isStopped = true
    reception.closeFamilies()
    // A process that has ended is seen to have done so before the recording did.
    admitArrivals(at: .now)
    lookAtProcesses()
    for process in processes { process.ring.close() }
    return .now
  }

  func describe(in run: inout Run) {
    run.ledger.add(processes.reduce(totals.lostCount) { $0 + $1.lostCount }, of: .lostEvents)
    run.ledger.add(untraced.count, of: .untracedCode)
    for cause in untraced.warnings { run.ledger.explain(.untracedCode, by: cause) }
    context.tasks.code.runtimeFinder?.describe(in: &run, reading: .agent, stacks: context.stacks)
  }

  func closeBooks(in run: inout Run) -> Bool {
    for process in exchange(&processes, with: []) { settle(process) }
    reception.closeBooks()
    for launch in launches.unanswered { untraced.add(launch.obstacle ?? .neverGreeted, of: launch.path) }
    totals.addUnseenPeak()
    run.eventCounts.merge(totals.growthCounts) { $1 }
    run.warnings += totals.warnings.sorted()
    return true
  }

  func close() {
    reception.close()
    for process in processes { process.ring.close() }
  }
}
