import SharkConvert
import SharkModel
import SharkSystem

/// Makes one look at the target: it finds what each thread is doing, and has those that are on a CPU sampled.
final class Lookout {
  /// A thread that has just lost the sampler's own CPU, perhaps to the sampler.
  private typealias Displaced = (thread: WatchedThread, details: ThreadDetails)

  private let logsStates: Bool
  private let census: TaskCensus
  private let stopper: Stopper
  private let reader: StackReader
  private let log: SightingLog
  private let ownFiles = ThreadFiles.ofCurrentThread
  /// Those that have been sampled in this look. The thread that follows a stopped one has not moved since it was preempted.
  private var sampledCPUs: Set<Int32> = []
  private var displaced: [Displaced] = []
  /// The blocked threads whose stacks are still to be read, with the size of their code.
  private var unread: [Int32: UInt64] = [:]
  /// Nil where paths are left out.
  var descriptorNames: DescriptorNames?
  private var ownCPU: Int32 = -1
  /// Whether this is still the random moment at which the sampler woke.
  private var isFair = true
  private var lookCount = 0
  private var crowdedUntil = 0

  /// A thread that has not run for this long is idle.
  private static let idleness = Nanoseconds.seconds(1)
  /// Among more threads than this, it is idle much sooner, so that looks stay short.
  private static let manyThreads = 256
  private static let idlenessAmongMany = Nanoseconds.milliseconds(20)
  /// What one look may spend on the stacks of blocked threads. The rest are read at later looks.
  private static let readingBudget = Nanoseconds.milliseconds(2)
  /// Each look takes about this many of the idle ones, in turn.
  private static let idleThreadsPerLook = 64
  /// So few are examined without first asking which have run, which would miss more of the start of a short burst.
  private static let fewThreads = 4
  /// In looks.
  private static let crowdMemory = 10
  /// In a crowd, a longer step of a look means that the sampler was preempted.
  private static let longestStep = Nanoseconds.microseconds(700)
  /// Between one thread's leaving a CPU and the sampler's arriving on it.
  private static let longestSwitch = Nanoseconds.microseconds(50)

  init(census: TaskCensus, stopper: Stopper, reader: StackReader, logsStates: Bool, log: SightingLog) {
    self.census = census
    self.stopper = stopper
    self.reader = reader
    self.logsStates = logsStates
    self.log = log
  }

  /// Whether a thread has lately been seen to wait for a CPU.
  var isCrowded: Bool { lookCount < crowdedUntil }

  /// While the log is off, it only follows what ends.
  func look(since wakeUp: Nanoseconds) {
    sampledCPUs = []
    ownCPU = Placement.currentCPU
    isFair = log.isOn
    // In a crowd the sampler may lose its CPU before the look is over.
    let earlyArrival = isCrowded ? arrival(at: wakeUp) : nil
    examineThoseThatMayRun(at: wakeUp)
    let preempted = displaced.isEmpty ? nil : preemptedBySampler(during: earlyArrival ?? arrival(at: wakeUp))
    for (thread, details) in exchange(&displaced, with: []) {
      if thread === preempted { stopper.request(thread, details: details, isRunning: false) }
      settle(thread, as: thread === preempted ? .running : .runnable, details: details)
    }
    if log.isOn { readBlockedThreads() }
  }

  /// Each thread is asked at its own moment, so that little time passes between seeing it run and stopping it.
  private func examineThoseThatMayRun(at now: Nanoseconds) {
    lookCount += 1
    let threads = Array(census.threads.values)
    let idleness = threads.count > Self.manyThreads ? Self.idlenessAmongMany : Self.idleness
    func isIdle(_ thread: WatchedThread) -> Bool { thread.state == .blocked && now - thread.lastChange > idleness }
    let idleCount = threads.count(where: isIdle)
    let hasFewActive = log.isOn && threads.count - idleCount <= Self.fewThreads
    let turns = idleCount / Self.idleThreadsPerLook + 1
    var lastStep = now
    for thread in threads where census.threads[thread.task.tid] === thread {
      let previousStep = exchange(&lastStep, with: .now)
      if lastStep - previousStep > Self.longestStep && isCrowded { isFair = false }
      let isActive = !isIdle(thread)
      guard isActive || (Int(thread.task.tid) + lookCount) % turns == 0 else { continue }
      let isSuspect = isActive && (hasFewActive || thread.state == nil || thread.state == .running)
      if isSuspect || !log.charge(thread) || thread.times != thread.examinedTimes { examine(thread) }
    }
  }

  private func examine(_ thread: WatchedThread) {
    let early = sampledCPUs.isEmpty ? nil : thread.files.stat
    let details = thread.files.details
    guard log.charge(thread), let details, !details.hasEnded else { return census.end(thread) }
    let isOnCPU = thread.isOnCPU(details)
    let isRunning = isOnCPU && !sampledCPUs.contains(early?.cpu ?? -1)
    let isSampled = isRunning && isFair
    // Nothing slow may come between seeing a thread run and stopping it.
    if isSampled { stopper.request(thread, details: details, isRunning: true) }
    let hasChanged = thread.times != thread.examinedTimes
    guard hasChanged || isOnCPU || thread.state == nil || details.isRunnable != (thread.state != .blocked) else {
      return
    }
    if let stat = early ?? thread.files.stat { census.update(thread, with: stat) }
    if isSampled {
      sampledCPUs.insert(thread.cpu)
      // In a crowd the CPU has other work meanwhile, and a thread that is let go could preempt the sampler.
      if !isCrowded { stopper.finishSoon(thread) }
    }
    if log.isOn && details.isRunnable && !isOnCPU && hasChanged && thread.cpu == ownCPU {
      return displaced.append((thread, details))
    }
    // One that waits in a stop for its sample has not blocked.
    let isRunnable = details.isRunnable || (thread.hits != nil && details.isStoppedByTracer)
    settle(thread, as: isRunning ? .running : isRunnable ? .runnable : .blocked, details: details)
  }

  /// When the sampler came onto its CPU, by that CPU's own clock. Nil where the kernel does not say.
  private func arrival(at wakeUp: Nanoseconds) -> ClosedRange<Nanoseconds>? {
    ownFiles.lastRun.map { ($0 - (.now - wakeUp) - Self.longestSwitch)...$0 }
  }

  /// The sampler woke at a random time, so the thread that it took the CPU from is a fair sample too.
  private func preemptedBySampler(during arrival: ClosedRange<Nanoseconds>?) -> WatchedThread? {
    guard let arrival else { return displaced.randomElement()?.thread }
    let departures = displaced.compactMap { thread, _ in thread.files.lastRun.map { (thread: thread, time: $0) } }
    return departures.filter { arrival.contains($0.time) }.max { $0.time < $1.time }?.thread
  }

  private func settle(_ thread: WatchedThread, as state: ThreadState, details: ThreadDetails) {
    let before = exchange(&thread.examinedTimes, with: thread.times)
    let previous = exchange(&thread.state, with: state)
    if state == .runnable { crowdedUntil = lookCount + Self.crowdMemory }
    let hasRun = thread.times.arrivals != before.arrivals
    guard logsStates, log.isOn, !thread.process.isHeld, state != previous || (state == .blocked && hasRun) else {
      return
    }
    unread[thread.task.tid] = state == .blocked ? details.codeSize : nil
    var look = ThreadLook(task: thread.task, state: state, cpu: thread.cpu)
    look.hasRun = hasRun
    look.waitForCPU = thread.times.waitingForCPU - before.waitingForCPU
    log.add(.look(look))
  }

  private func readBlockedThreads() {
    let deadline = Nanoseconds.now + Self.readingBudget
    while .now < deadline, let (tid, codeSize) = unread.popFirst() {
      guard let thread = census.threads[tid], let reading = readBlocked(thread, codeSize: codeSize) else { continue }
      log.add(.reading(reading))
    }
  }

  /// It needs no stop. Nil where the thread has run meanwhile.
  private func readBlocked(_ thread: WatchedThread, codeSize: UInt64) -> ThreadReading? {
    let task = thread.task
    guard thread.files.times?.arrivals == thread.examinedTimes.arrivals,
      let status = ThreadStatus(pid: task.pid, tid: task.tid)
    else { return nil }
    if case .runnable = status { return nil }
    guard case .blocked(let call, var stackPointer, var counter) = status else {
      return ThreadReading(task: task, time: .now, status: status, stack: [])
    }
    if thread.process.code.isStale(codeSize: codeSize) { census.updateCode(of: thread, codeSize: codeSize) }
    if let origin = ResumeStub(in: thread.process)?.origin(
      programCounter: counter, stackPointer: stackPointer, of: task.tid)
    {
      counter = origin.programCounter
      stackPointer = origin.stackPointer
    }
    reader.read(thread, stackPointer: stackPointer, threadPointer: nil)
    let file = descriptorNames?.file(of: status, inThread: task.tid)
    guard thread.files.times?.arrivals == thread.examinedTimes.arrivals else { return nil }
    let (stack, runtime) = reader.take(into: log)
    let place = ThreadStatus.blocked(call: call, stackPointer: stackPointer, programCounter: counter)
    var reading = ThreadReading(task: task, time: .now, status: place, stack: stack)
    reading.runtime = runtime
    reading.file = file
    return reading
  }
}
