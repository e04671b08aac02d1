import SharkModel
import SharkSystem

/// The loop of the ptrace sampler's thread. All requests of a tracer must come from one thread.
final class SamplerThread {
  struct Job: Sendable {
    let plan: KernelPlan
    /// Each after its parent.
    let pids: [Int32]
    let storesArguments: Bool
    /// Nil when attaching.
    let launchMailbox: Mailbox?
    let isLaunched: Bool
  }

  private let job: Job
  private let link: SamplerLink
  private let log = SightingLog()
  private let census: TaskCensus
  private let stopper: Stopper
  private let lookout: Lookout
  private let ownFiles = ThreadFiles.ofCurrentThread
  private var lastWakeUp: (time: Nanoseconds, work: Nanoseconds)?
  private var lastAttempt: Nanoseconds?
  /// How long the look that is being put off has been due.
  private var blindStretch = Nanoseconds.zero
  private var post: PostOffice
  private var schedule: LookSchedule<SystemRandomNumberGenerator>

  /// However long the interval, it takes messages and new tasks this often.
  private static let longestSleep = Nanoseconds.milliseconds(5)
  /// A short slice lets it preempt other threads as soon as it wakes.
  private static let slice = Nanoseconds.microseconds(100)
  /// The sampler never sleeps this long, even on a busy machine.
  private static let shortestStall = Nanoseconds.milliseconds(300)
  private static let smallestLoss = Nanoseconds.milliseconds(50)
  /// At the end, a thread that has been asked to stop gets this long to do so.
  private static let patience = Nanoseconds.seconds(1)

  /// Runs until the link says to stop, and then closes its channel. It signals `started` once it knows the target.
  static func run(_ job: Job, link: SamplerLink, started: Semaphore) {
    defer {
      link.batches.close()
      link.hasEnded.store(true, ordering: .releasing)
    }
    do {
      let sampler = try SamplerThread(job, link: link)
      started.signal()
      sampler.loop()
    } catch {
      var books = SamplerBooks()
      books.failure = error.failure(to: "start the ptrace sampler")
      link.batches.send(SightingLog.Batch(sightings: [], horizon: .never, books: books))
      started.signal()
    }
  }

  private init(_ job: Job, link: SamplerLink) throws(SystemError) {
    self.job = job
    self.link = link
    let logsStates = job.plan.tracing == .threadStates
    let reader = StackReader(link: link)
    census = TaskCensus(
      pids: job.pids, isLaunched: job.isLaunched, storesArguments: job.storesArguments, log: log, link: link)
    stopper = Stopper(
      census: census, reader: reader, alarm: try Alarm(), logsUnstopped: logsStates, log: log, link: link)
    lookout = Lookout(census: census, stopper: stopper, reader: reader, logsStates: logsStates, log: log)
    lookout.descriptorNames = job.storesArguments ? DescriptorNames() : nil
    post = PostOffice(shared: job.launchMailbox, isLaunched: job.isLaunched)
    schedule = Self.newSchedule(for: job)
    if !job.isLaunched { census.findAllTasks() }
    post.follow(census)
    followSwitch()
    WorkerThread.preferCurrent()
    WorkerThread.setSliceOfCurrent(Self.slice)
  }

  private static func newSchedule(for job: Job) -> LookSchedule<SystemRandomNumberGenerator> {
    LookSchedule(period: job.plan.period, tick: .schedulerTick, from: .now, generator: SystemRandomNumberGenerator())
  }

  private func loop() {
    var waitedBefore = Nanoseconds.zero
    while !link.isStopping.load(ordering: .acquiring) {
      let latest = Nanoseconds.now + Self.longestSleep
      let isLookDue = log.isOn && (schedule.next <= latest || schedule.isRetrying)
      // The wait that makes a look late may be over before the loop comes to that look.
      if let times = ownFiles.times, .now < schedule.next { waitedBefore = times.waitingForCPU }
      stopper.wait(until: isLookDue ? schedule.next : latest - Self.slice)
      let wakeUp = Nanoseconds.now
      census.findNewTasks()
      checkForStall(at: wakeUp)
      if isLookDue {
        look(at: wakeUp, waitedBefore: waitedBefore)
      } else if !log.isOn {
        lookout.look(since: wakeUp)
      }
      post.deliver(to: log, from: census)
      followSwitch()
      if let batch = log.takeBatch(isFinal: false) { link.batches.send(batch) }
    }
    finish()
  }

  private func look(at wakeUp: Nanoseconds, waitedBefore: Nanoseconds) {
    // Of the time past the plan, only a wait for a CPU depends on what the target does.
    let overdue = wakeUp - schedule.next
    let wait = min(overdue, (ownFiles.times?.waitingForCPU ?? .zero) - waitedBefore)
    let wasRetrying = schedule.isRetrying
    let verdict = schedule.judge(wait: wait, at: wakeUp)
    log.books.lookCount += 1
    if verdict != .onTime { log.books.lateLookCount += 1 }
    let sinceAttempt = wakeUp - (exchange(&lastAttempt, with: wakeUp) ?? wakeUp)
    blindStretch = wasRetrying ? blindStretch + sinceAttempt : wait
    log.books.watchedTime += sinceAttempt
    log.books.longestBlindStretch = max(log.books.longestBlindStretch, blindStretch)
    guard verdict != .tryAgain else { return }
    stopper.gap = schedule.gap(isCrowded: lookout.isCrowded)
    lookout.look(since: wakeUp)
    stopper.escort.noteLook()
    log.books.stopCount = stopper.escort.stopCount
    log.books.doubtfulStopCount = stopper.escort.doubtfulCount
    schedule.advance(at: .now, isCrowded: lookout.isCrowded)
  }

  /// What the target did while Shark was held up is lost, and must not go to later samples.
  private func checkForStall(at now: Nanoseconds) {
    // A child may have come and gone meanwhile.
    var work: Nanoseconds { log.books.cpuTime + census.reapedTime }
    defer { lastWakeUp = (now, work) }
    guard log.isOn, let last = lastWakeUp, now - last.time > Self.shortestStall else { return }
    census.findAllTasks()
    for thread in census.threads.values {
      log.charge(thread)
      thread.debt = CPUDebt()
      if let stat = thread.files.stat { census.update(thread, with: stat) }
    }
    // A quota or Ctrl-Z holds up the target as well, and is no loss.
    let possible = (now - last.time).count * Int64(Machine.onlineCPUs.count)
    let lost = min((work - last.work).count, possible)
    if lost > Self.smallestLoss.count { log.books.ledger.add(lost / job.plan.period.count, of: .lostSamples) }
  }

  private func followSwitch() {
    let isOn = link.isOn.load(ordering: .acquiring)
    guard isOn != log.isOn else { return }
    for thread in census.threads.values {
      log.charge(thread)
      thread.debt = CPUDebt()
      thread.state = nil
    }
    log.isOn = isOn
    lastAttempt = nil
    log.add(.switched(isOn: isOn))
    schedule = Self.newSchedule(for: job)
  }

  /// A thread that is let go before its stop could get an EINTR.
  private func finish() {
    checkForStall(at: .now)
    stopper.wait(until: .now + Self.patience, isOnlyIfBusy: true)
    census.findNewTasks()
    post.deliver(to: log, from: census)
    post.close()
    for thread in census.threads.values where !log.charge(thread) || thread.files.details?.hasEnded != false {
      census.end(thread)
    }
    for thread in census.threads.values { log.add(.cpuTime(thread.cpuTime, of: thread.task.tid)) }
    if let batch = log.takeBatch(isFinal: true) { link.batches.send(batch) }
  }
}
