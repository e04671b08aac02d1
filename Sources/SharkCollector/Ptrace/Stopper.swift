import Glibc
import SharkModel
import SharkSystem

/// Takes samples: it seizes a thread, stops it, copies what it needs, and lets go. Between two samples no one traces the
/// target, so its signals and its children go their usual way.
final class Stopper {
  /// The time between two looks, which is a sample's usual weight.
  var gap = Nanoseconds.zero
  let escort = Escort()
  /// Whether time that has no stack is logged all the same.
  private let logsUnstopped: Bool
  private let census: TaskCensus
  private let reader: StackReader
  private let log: SightingLog
  private let link: SamplerLink
  private let alarm: Alarm
  /// Those that have been asked to stop. One that is in a system call, or has no CPU, takes its time.
  private var pending: [Tracee: (thread: WatchedThread, codeSize: UInt64, isRunning: Bool)] = [:]

  /// A thread on another CPU stops within this. Sleeping meanwhile would add the time to wake up to its pause.
  private static let longestSpin = Nanoseconds.microseconds(60)
  private static let nap = Nanoseconds.microseconds(100)
  private static let largestBacklog = 256 << 20

  init(census: TaskCensus, reader: StackReader, alarm: Alarm, logsUnstopped: Bool, log: SightingLog, link: SamplerLink)
  {
    self.census = census
    self.reader = reader
    self.alarm = alarm
    self.logsUnstopped = logsUnstopped
    self.log = log
    self.link = link
  }

  /// Starts on a sample of a thread that was just seen on another CPU, or else has just lost this one to the sampler.
  func request(_ thread: WatchedThread, details: ThreadDetails, isRunning: Bool) {
    if let hits = thread.hits {
      thread.hits = (hits.count + 1, hits.time + gap)
      return
    }
    if link.covered.withLock({ $0.contains(thread.task.tid) }) {
      // The agent's samples have native frames too.
      if thread.process.code.isStale(codeSize: details.codeSize) {
        census.updateCode(of: thread, codeSize: details.codeSize)
      }
      return
    }
    guard link.waitingBytes.load(ordering: .relaxed) < Self.largestBacklog else {
      thread.debt = CPUDebt()
      return log.books.ledger.add(1, of: .lostSamples)
    }
    guard details.tracer == 0 else { return leave(thread, because: Refusal.traced(by: details.tracer)) }
    // It may have made a tracer for itself since this look began.
    census.findNewTasks()
    switch Courtesy.reasonToLeave(thread, debuggers: census.debuggers, at: .now) {
    case .passing: return leave(thread, because: nil)
    case .debugger(let name): return leave(thread, because: Refusal.leftAlone(for: name))
    case nil: break
    }
    do {
      let tracee = try Tracee(stopping: thread.task.tid)
      thread.hits = (1, gap)
      pending[tracee] = (thread, details.codeSize, isRunning)
      link.seized.withLock { _ = $0.insert(tracee) }
    } catch {
      // An exiting thread is refused too.
      guard thread.files.stat?.isExiting == false, let tracer = thread.files.details?.tracer else { return }
      leave(thread, because: tracer == 0 ? Refusal.closedToPtrace : Refusal.traced(by: tracer))
    }
  }

  /// Waits a moment for that thread's stop.
  func finishSoon(_ thread: WatchedThread) {
    let deadline = Nanoseconds.now + Self.longestSpin
    while thread.hits?.count == 1 && .now < deadline { _ = takeNews(waits: false) }
  }

  /// Finishes samples as their threads stop, until `time`. With `isOnlyIfBusy`, it returns once there are none left.
  func wait(until time: Nanoseconds, isOnlyIfBusy: Bool = false) {
    while takeNews(waits: false) {}
    while !pending.isEmpty && .now < time {
      if alarm.interrupting(at: time, { takeNews(waits: true) }) { continue }
      // The news of Shark's own child stays until the main thread takes it, and hides all other.
      for tracee in pending.keys {
        if let news = TraceeNews(of: tracee) { _ = handle(news) } else if !tracee.isSeized { forget(tracee) }
      }
      alarm.sleep(until: min(time, .now + Self.nap))
    }
    guard !isOnlyIfBusy else { return }
    if .now < time { escort.takePlace() }
    alarm.sleep(until: time)
  }

  /// Returns whether there was any that it has dealt with.
  private func takeNews(waits: Bool) -> Bool { TraceeNews(waits: waits).map(handle) ?? false }

  private func handle(_ news: TraceeNews) -> Bool {
    switch news {
    case .ended(let tracee):
      forget(tracee)
      return tracee.releaseIfEnded()
    case .stopped(let tracee, let signal):
      // After an `exec` by another thread, it has the ID of the main one.
      guard let thread = pending[tracee]?.thread ?? census.threads[tracee.tid],
        let registers = ThreadRegisters(of: tracee)
      else {
        return tracee.detach(passing: signal)
      }
      sample(thread, as: tracee, registers: registers, signal: signal)
      return true
    }
  }

  private func sample(_ thread: WatchedThread, as tracee: Tracee, registers stop: ThreadRegisters, signal: Int32) {
    let process = thread.process
    let repair = CallRepair(tracee, of: thread, registers: stop)
    if repair?.followsExec == true, let stat = thread.files.stat { census.update(thread, with: stat) }
    let codeSize = repair?.followsExec == true ? nil : pending[tracee]?.codeSize
    let region = process.code.region(at: RuntimeAddress(stop.programCounter))
    if region == nil { census.updateCode(of: thread, codeSize: codeSize) }
    var registers = stop
    if let origin = ResumeStub(in: process)?.origin(
      programCounter: stop.programCounter, stackPointer: stop.stackPointer, of: tracee.tid)
    {
      registers.programCounter = origin.programCounter
      registers.stackPointer = origin.stackPointer
    }
    reader.read(thread, stackPointer: registers.stackPointer, threadPointer: registers.threadPointer)
    let chain = reader.followFramePointers(of: thread, from: registers)
    let outcome = repair?.run(signal: signal)
    tracee.detach(passing: signal)

    let hits = thread.hits ?? (count: 1, time: gap)
    // A call that outlasts a look was truly under way.
    let isDoubtful = stop.call != nil && hits.count == 1 && pending[tracee]?.isRunning == true
    escort.noteStop(of: thread, isDoubtful: isDoubtful)
    forget(tracee)
    if case .failed(let cause) = outcome {
      log.books.ledger.add(1, of: .disturbedCalls, because: "\(process.name) \(cause)")
    }
    if let region, process.code.isStale(codeSize: codeSize) || !CodeWatch.isMapped(region, in: thread.task) {
      census.updateCode(of: thread, codeSize: codeSize)
    }
    log.charge(thread)
    if case .repeatsExec = outcome { thread.execRepeatedAt = thread.times.onCPU }
    let weight = thread.debt.takeWeight(ofSamples: hits.count, gap: Nanoseconds(hits.time.count / Int64(hits.count)))
    let (stack, runtime) = reader.take(into: log)
    log.add(
      .sample(
        StoppedSample(
          task: thread.task, cpu: thread.cpu, count: hits.count, weight: weight, registers: registers, stack: stack,
          chain: chain, runtime: runtime)))
  }

  private func forget(_ tracee: Tracee) {
    pending.removeValue(forKey: tracee)?.thread.hits = nil
    link.seized.withLock { _ = $0.remove(tracee) }
  }

  /// Its time must not go to a later sample. With a `cause`, it is a gap.
  private func leave(_ thread: WatchedThread, because cause: String?) {
    if let cause {
      // The gap must have the name of the program that runs now.
      if let stat = thread.files.stat { census.update(thread, with: stat) }
      census.countGap(in: thread.process, cause: cause)
    }
    let weight = thread.debt.takeWeight(ofSamples: 1, gap: gap)
    guard logsUnstopped && !thread.process.isHeld else { return }
    log.add(.sample(StoppedSample(task: thread.task, cpu: thread.cpu, count: 1, weight: weight)))
  }
}
