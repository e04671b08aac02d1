import SharkModel
import SharkSession
import SharkSystem

/// Writes snapshots and regions on a thread of its own, once their names are there. One that cannot be written stays in
/// memory, and is tried again with the next.
final class Saver: SessionKeeper {
  private struct Job: Sendable {
    let number: Int
    let checkpoint: Checkpoint
    /// Nil where it needs no file.
    let place: (folder: String, label: String)?
    let detail: String?
    var isDelivered: Bool
  }

  private struct Outcome: Sendable {
    let job: Job
    let session: Session?
    let result: Result<String?, Failure>
  }

  /// The last file that was written.
  private(set) var latestPath: String?
  private let files: RecordingFiles
  private let flusher: Flusher
  private let origin: Nanoseconds
  private let runAt: (Nanoseconds) -> Run
  private let tell: (String) -> Void
  private let jobs: Channel<Job>
  private let outcomes: Channel<Outcome>
  private var jobCount = 0
  private var runningCount = 0
  private var replies: [Int: Request.Reply] = [:]
  /// The oldest first.
  private var unsaved: [(job: Job, failure: Failure)] = []
  private var reportedCount = 0

  private static let mostUnsaved = 8

  /// `runAt` describes the run as it stands at a time.
  init(
    files: RecordingFiles, flusher: Flusher, origin: Nanoseconds, runAt: @escaping (Nanoseconds) -> Run,
    tell: @escaping (String) -> Void
  ) throws(SystemError) {
    self.files = files
    self.flusher = flusher
    self.origin = origin
    self.runAt = runAt
    self.tell = tell
    jobs = try Channel()
    outcomes = try Channel()
    _ = try WorkerThread(name: "shark-save") { [jobs, outcomes] in
      while let waiting = jobs.receive() {
        for job in waiting { outcomes.send(Self.run(job)) }
      }
    }
  }

  deinit { jobs.close() }

  /// Readable when there is something to `collect`.
  var descriptor: FileDescriptor { outcomes.descriptor }
  var canSave: Bool { files.canSave }

  func save(_ request: Request, endsRegion: Bool, at time: Nanoseconds) throws(Failure) {
    let run = runAt(time)
    do { try flusher.flush(run, endingSegment: true) } catch {
      request.reply?(.failure(error))
      throw error
    }
    let job = makeJob(of: run, label: request.label, mark: request.mark, endsRegion: endsRegion)
    replies[job.number] = request.reply
    retryUnsaved()
    runningCount += 1
    flusher.naming.whenNamed { [jobs] in jobs.send(job) }
  }

  func discard(upTo time: Nanoseconds) throws(Failure) {
    try flusher.flush(runAt(time), endingSegment: true)
    files.clear()
  }

  /// Saves the region that was open at the end of a batch. The sink has all of it, with its names.
  func saveLastRegion(of run: Run, label: String) {
    runningCount += 1
    jobs.send(makeJob(of: run, label: label, mark: nil, endsRegion: true))
  }

  /// Tells of the files that have been written since the last call, and of those that could not be.
  func collect() {
    for outcome in outcomes.takeAll() ?? [] {
      runningCount -= 1
      if let session = outcome.session { files.deliver?(session) }
      let reply = replies.removeValue(forKey: outcome.job.number)
      switch outcome.result {
      case .success(nil): reply?(.success(""))
      case .success(let path?):
        files.noteSaved(path)
        latestPath = path
        tell("wrote \(path)" + (outcome.job.detail.map { ": \($0)" } ?? "") + ".")
        reply?(.success(Files.resolved(path) ?? path))
      case .failure(let failure): keep(outcome.job, after: failure, reply: reply)
      }
    }
  }

  /// Waits for all that is being written, and tries once more what is unsaved. It throws where some still is.
  func finish() throws(Failure) {
    reportedCount = .max
    retryUnsaved()
    while runningCount > 0 {
      waitUntilReadable([descriptor], timeout: .never)
      collect()
    }
    if let failure = unsaved.first?.failure { throw failure }
  }

  private func makeJob(of run: Run, label: String, mark: Mark?, endsRegion: Bool) -> Job {
    let checkpoint = files.checkpoint(of: run, label: label, mark: mark?.shifted(by: .zero - origin))
    if endsRegion { files.clear() }
    jobCount += 1
    return Job(
      number: jobCount, checkpoint: checkpoint,
      place: files.writesRegions || !endsRegion ? files.place(forLabel: label) : nil,
      detail: mark?.detail, isDelivered: endsRegion && files.deliver != nil)
  }

  private func retryUnsaved() {
    for (job, _) in exchange(&unsaved, with: []) {
      runningCount += 1
      jobs.send(job)
    }
  }

  private func keep(_ failed: Job, after failure: Failure, reply: Request.Reply?) {
    var job = failed
    job.isDelivered = false
    unsaved.append((job, failure))
    let advice =
      "The recording goes on, and this part is kept in memory. It is written with the next snapshot or region, or at the end."
    reply?(.failure(Failure(failure.message, advice: failure.advice + [advice])))
    if job.number > reportedCount {
      reportedCount = job.number
      tell("warning: \(failure.message) \(advice)")
    }
    guard unsaved.count > Self.mostUnsaved else { return }
    unsaved.removeFirst()
    tell("warning: over \(Self.mostUnsaved) parts are waiting to be written, so the oldest is lost.")
  }

  private static func run(_ job: Job) -> Outcome {
    var session: Session?
    if job.isDelivered, case .window(let contents) = job.checkpoint { session = contents.session() }
    let result = Result { () throws(Failure) -> String? in
      guard let (folder, label) = job.place else { return nil }
      let nextName = { SessionNames.next(in: folder, label: label) }
      let file = try OutputFile(nextName())
      try job.checkpoint.write(to: file)
      return try file.commit(asFirstFree: nextName)
    }
    return Outcome(job: job, session: session, result: result)
  }
}
