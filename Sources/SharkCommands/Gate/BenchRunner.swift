import SharkAnalysis
import SharkCollector
import SharkConfig
import SharkModel
import SharkSession
import SharkSystem

/// Records commands in rounds, each round in a new random order, so that a drift in the machine's speed hits all alike.
/// Every run has a recorder process of its own, so that none starts warmer than another.
struct BenchRunner {
  /// The runs of each side, from the rounds that were finished.
  private var mergers: [SessionMerger]
  /// Each side's runs so far.
  var sessions: [Session] { mergers.map(\.session) }
  private(set) var roundCount = 0
  private(set) var isInterrupted = false

  private let name: String
  private let sides: [SuiteFile.Side]
  private let recordFlags: [String]
  private let picksInterval: Bool
  private let signals: SignalQueue
  /// Tells its rounds from those of any other `bench`.
  private let identity = String(UInt32.random(in: 0 ... .max), radix: 36)
  private var interval: Nanoseconds?
  /// That of the runs so far.
  private var sampler = Sampler.perf
  private var repeatedCount = 0
  private var line = StatusLine()

  static let interruption = Failure(
    "bench was interrupted before it had finished enough rounds, so there is no result.")

  /// With this many samples a run, 20 runs show a change of 2% in any function.
  private static let wantedSamples: Int64 = 3000
  private static let triesPerRound = 5
  /// The losses that come from a busy moment, and not from the command.
  private static let passingLosses: Set<Anomaly> = [
    .lostSamples, .lostEvents, .lostTaskRecords, .fullRings, .throttles,
  ]

  /// With `picksInterval`, a short command is sampled faster.
  init(name: String, sides: [SuiteFile.Side], recordFlags: [String], picksInterval: Bool, signals: SignalQueue) {
    self.name = name
    self.sides = sides
    self.recordFlags = recordFlags
    self.picksInterval = picksInterval
    self.signals = signals
    mergers = sides.map { _ in SessionMerger() }
  }

  var notices: [String] {
    let repeated = "Rounds that were run again, because the recorder had lost samples or events: \(repeatedCount)."
    return repeatedCount == 0 ? [] : [repeated]
  }

  /// A program that is launched directly can be traced by probes. Either all sides have the shell's work, or none.
  private var needsShell: Bool {
    !sides.allSatisfy { side in
      let words = side.command.split(separator: " ").map(String.init)
      return words.allSatisfy { $0.shellQuoted == $0 }
        && words.first.map { $0.contains("/") && !$0.contains("=") } == true
    }
  }

  /// A sample takes 5 to 10 µs from the program, and a stop several times that.
  private var shortestInterval: Nanoseconds {
    sampler == .perf ? max(.microseconds(100), Machine.shortestInterval) : .microseconds(250)
  }

  mutating func interrupt() { isInterrupted = true }

  mutating func warmUp(rounds: Int) throws(Failure) {
    defer { line.clear() }
    for _ in 0..<rounds {
      guard let round = try recordRound(in: Array(sides.indices), status: "warming up") else { return }
      guard picksInterval, let longest = round.compactMap({ $0.runs[0].cpuTime }).max() else { continue }
      let wanted = Nanoseconds.microseconds(longest.count / Self.wantedSamples / 1000)
      interval = min(sampler.usualInterval, max(wanted, shortestInterval))
    }
  }

  mutating func run(upTo count: Int) throws(Failure) {
    defer { line.clear() }
    if Terminal(.standardError) == nil && !isInterrupted {
      Console.say(
        (name.isEmpty ? "" : name + ": ") + "running "
          + (count == roundCount + 1 ? "round \(count)." : "rounds \(roundCount + 1) to \(count)."))
    }
    var tries = 0
    while roundCount < count,
      let round = try recordRound(in: sides.indices.shuffled(), status: "round \(roundCount + 1) of \(count)")
    {
      tries += 1
      let gaps = round.flatMap { $0.ledger.gaps(withSignposts: false) }
      if !gaps.isEmpty && Self.passingLosses.isSuperset(of: gaps) && tries < Self.triesPerRound {
        repeatedCount += 1
        interval = interval.map { min(sampler.usualInterval, $0 + $0) }
        continue
      }
      tries = 0
      if roundCount == 0 { tellOfFallback() }
      roundCount += 1
      for index in sides.indices { try mergers[index].add(round[index]) }
    }
  }

  /// The recorders have said so too, but their output is shown only if they fail.
  private mutating func tellOfFallback() {
    guard sampler == .ptrace, !recordFlags.contains("--sampler=ptrace"), let denial = PerfDenial() else { return }
    line.clear()
    Console.say(denial.notice(interval: interval ?? sampler.usualInterval))
  }

  /// A session for each side; nil once a signal has come.
  private mutating func recordRound(in order: [Int], status: String) throws(Failure) -> [Session]? {
    var round = sides.map { _ in Session() }
    for index in order {
      guard let session = try record(sides[index], status: status) else { return nil }
      round[index] = session
    }
    return round
  }

  private mutating func record(_ side: SuiteFile.Side, status: String) throws(Failure) -> Session? {
    let status = (name.isEmpty ? [status, side.command] : [name, status]).joined(separator: " · ")
    if let prepare = side.prepare {
      _ = try run(["sh", "-c", prepare], for: side, called: "the prepare step " + prepare.shellQuoted, status: status)
    }
    var words = [Machine.ownProgram, "record", "-o", "-"] + recordFlags
    if let interval { words.append("--interval=\(interval.count)ns") }
    words.append("--")
    words += needsShell ? ["sh", "-c", side.command] : side.command.split(separator: " ").map(String.init)
    guard let errand = try run(words, for: side, called: side.command.shellQuoted, status: status) else { return nil }
    defer { withExtendedLifetime(errand) {} }
    var session = try SessionFile(
      try Files.openInput("/proc/self/fd/\(errand.output.number)"), name: "the recording", for: .keeping
    )
    .session
    sampler = session.runs[0].sampler ?? .perf
    session.runs[0].subject = side.command
    session.runs[0].label = name
    if sides.count > 1 { session.runs[0].settings[Run.round] = "\(identity)-\(roundCount + 1)" }
    return session
  }

  private mutating func run(_ words: [String], for side: SuiteFile.Side, called subject: String, status: String)
    throws(Failure) -> Errand?
  {
    isInterrupted = isInterrupted || SignalQueue.isEndingPending
    if isInterrupted { return nil }
    let errand = try Errand(
      words, surroundings: side.surroundings, separatesOutput: words[0] == Machine.ownProgram, signals: signals
    ) {
      line.show(status)
    }
    isInterrupted = errand.wasInterrupted
    if isInterrupted { return nil }
    guard errand.status == 0 else { throw errand.failure(of: subject) }
    return errand
  }
}
