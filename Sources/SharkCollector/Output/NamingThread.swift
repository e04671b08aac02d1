import SharkModel
import SharkSymbols
import SharkSystem
import Synchronization

/// Names frames while the recording goes on, so that little is left to do when it ends. Reading DWARF can take
/// seconds, which must hold up neither unwinding nor flushing.
final class NamingThread {
  private enum Job: Sendable {
    case name([FrameNamer.Request], segment: Int, endsSegment: Bool)
    case call(@Sendable () -> Void)
  }

  private final class Findings: Sendable {
    let state = Mutex((ledger: Ledger(), warnings: [String]()))
  }

  private let jobs: Channel<Job>
  private let findings = Findings()
  private let thread: WorkerThread

  init(sink: any SessionSink, search: SymbolSearch) throws(SystemError) {
    jobs = try Channel()
    thread = try WorkerThread(name: "shark-names") { [jobs, findings] in
      let namer = FrameNamer(search)
      while let waiting = jobs.receive() {
        for job in waiting {
          switch job {
          case .call(let action): action()
          case .name(let requests, let segment, let endsSegment):
            // The sink repeats a failure at the recorder's next write, which reports it.
            try? sink.write(namer.name(requests), segment: segment)
            if endsSegment { sink.complete(segment: segment) }
          }
        }
        findings.state.withLock { $0 = (namer.ledger, namer.warnings.sorted()) }
      }
    }
  }

  deinit { jobs.close() }

  func name(_ requests: [FrameNamer.Request], segment: Int, endsSegment: Bool) {
    jobs.send(.name(requests, segment: segment, endsSegment: endsSegment))
  }

  /// Calls `action` on this thread, once the sink has all the names that were asked for until now.
  func whenNamed(_ action: @escaping @Sendable () -> Void) { jobs.send(.call(action)) }

  /// Adds what could not be named so far.
  func describe(in run: inout Run) {
    let (ledger, warnings) = findings.state.withLock { $0 }
    run.ledger.merge(ledger)
    run.warnings += warnings
  }

  /// Waits for the last names.
  func finish() {
    jobs.close()
    thread.join()
  }
}
