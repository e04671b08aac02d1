import SharkModel
import SharkSymbols
import SharkSystem
import Synchronization

/// Names frames while the recording goes on, so that little is left to do when it ends. Reading DWARF can take
/// seconds, which must hold up neither unwinding nor flushing.
final class NamingThread {
  struct Job: Sendable {
    let segment: Int
    var requests: [FrameNamer.Request]
    var endsSegment: Bool
  }

  private final class Results: Sendable {
    let warnings = Mutex<[String]>([])
    let unfinished = Atomic(0)
  }

  private let jobs: Channel<Job>
  private let finished: Doorbell
  private let results = Results()
  private let thread: WorkerThread

  init(sink: any SessionSink, search: SymbolSearch) throws(SystemError) {
    (jobs, finished) = (try Channel(), try Doorbell())
    thread = try WorkerThread(name: "shark-names") { [jobs, results, finished] in
      let namer = FrameNamer(search)
      while let waiting = jobs.receive() {
        for job in waiting {
          // The sink repeats a failure at the recorder's next write, which reports it.
          try? sink.write(namer.name(job.requests, endsSegment: job.endsSegment), segment: job.segment)
        }
        results.warnings.withLock { $0 = namer.warnings.sorted() }
        results.unfinished.subtract(waiting.count, ordering: .releasing)
        finished.ring()
      }
    }
  }

  deinit { jobs.close() }

  func add(_ job: Job) {
    results.unfinished.add(1, ordering: .relaxed)
    jobs.send(job)
  }

  func waitUntilIdle() {
    while results.unfinished.load(ordering: .acquiring) > 0 {
      waitUntilReadable([finished.descriptor], timeout: .never)
      finished.silence()
    }
  }

  /// Waits for the last names, and returns what the user should hear about them.
  func finish() -> [String] {
    jobs.close()
    thread.join()
    return results.warnings.withLock { $0 }
  }
}
