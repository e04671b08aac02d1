import SharkModel

/// The sampler's account of its work so far.
struct SamplerBooks: Sendable {
  var ledger = Ledger()
  /// By the kernel's count, while sampling was on.
  var cpuTime = Nanoseconds.zero
  var lookCount = 0
  /// Those that had to wait for a CPU, whether they were then put off or not.
  var lateLookCount = 0
  /// How long it has sampled, and the longest stretch of that with no look, for want of a CPU.
  var watchedTime = Nanoseconds.zero
  var longestBlindStretch = Nanoseconds.zero
  /// As the `Escort` counts them.
  var stopCount = 0
  var doubtfulStopCount = 0
  var failure: Failure?

  /// A look that is put off once or twice takes this long, also on a quiet machine.
  private static let harmlessStretch = Nanoseconds.milliseconds(15)
  /// A stretch matters where it is over one part in this many of the run.
  private static let partsOfRun: Int64 = 10

  var warnings: [String] { [warningOfBlindStretch ?? warningOfLateLooks, warningOfDoubtfulStops].compactMap { $0 } }

  var wasBlinded: Bool {
    longestBlindStretch > max(Self.harmlessStretch, Nanoseconds(watchedTime.count / Self.partsOfRun))
  }

  private var warningOfBlindStretch: String? {
    guard wasBlinded else { return nil }
    return
      "The machine was busy, so the ptrace sampler had to wait for a CPU for long stretches. What the program did meanwhile is "
      + "unseen, or counts for the samples that came next, so shares may be far off. Leave one CPU free."
  }

  private var warningOfDoubtfulStops: String? {
    guard stopCount > 100, doubtfulStopCount > stopCount / 20 else { return nil }
    return
      "\(share(doubtfulStopCount, of: stopCount).percentage) of the samples fell at the end of a system call on another CPU, which draws "
      + "ptrace's stops to it. Up to that much of the calls' time may belong to the code just before them. Perf events have no such bias."
  }

  private var warningOfLateLooks: String? {
    guard lookCount > 100, lateLookCount > lookCount / 2 else { return nil }
    return
      "The ptrace sampler had to wait for a CPU before \(share(Int64(lateLookCount), of: Int64(lookCount)).percentage) of its looks. "
      + "Work in step with the scheduler's tick, or in bursts of under a millisecond, may get a wrong share. Leave one CPU free."
  }
}

/// What the sampler's thread collects between two hand-overs.
final class SightingLog {
  struct Batch: Sendable {
    let sightings: [(time: Nanoseconds, sighting: Sighting)]
    let horizon: Nanoseconds
    let books: SamplerBooks
  }

  var books = SamplerBooks()
  /// Whether samples are being taken.
  var isOn = false
  private var sightings: [(time: Nanoseconds, sighting: Sighting)] = []
  private var nextHandOver = Nanoseconds.zero

  private static let longestWait = Nanoseconds.milliseconds(50)

  func add(_ sighting: Sighting, at time: Nanoseconds = .now) {
    sightings.append((time, sighting))
    switch sighting {
    // A file must be opened before it is deleted, and a program waits for its signposts' reader.
    case .task(.map), .message, .processEnded: nextHandOver = .zero
    default: break
    }
  }

  /// Reads a thread's times again, and books the CPU time that is new. Returns false once the thread is gone.
  @discardableResult
  func charge(_ thread: WatchedThread) -> Bool {
    guard let used = thread.readTimes() else { return false }
    guard isOn else { return true }
    books.cpuTime += used
    thread.cpuTime += used
    thread.debt.add(used)
    return true
  }

  /// Nil where it is not yet time.
  func takeBatch(isFinal: Bool) -> Batch? {
    let now = Nanoseconds.now
    guard isFinal || now >= nextHandOver else { return nil }
    nextHandOver = now + Self.longestWait
    return Batch(sightings: exchange(&sightings, with: []), horizon: isFinal ? .never : now, books: books)
  }
}
