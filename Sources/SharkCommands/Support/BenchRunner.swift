import Glibc
import SharkAnalysis
import SharkModel
import SharkSession
import SharkSystem

/// Records commands in rounds, each round in a new random order, so that a drift in the machine's speed hits all alike.
/// Every run has a recorder process of its own, so that none starts warmer than another.
struct BenchRunner {
  private let commands: [String]
  private let recordFlags: [String]
  private let signals: SignalQueue
  private var line = StatusLine()
  private var rounds = 0
  /// The runs of each command so far.
  private(set) var sessions: [Session]

  init(commands: [String], recordFlags: [String]) throws(Failure) {
    (self.commands, self.recordFlags, sessions) = (commands, recordFlags, commands.map { _ in Session() })
    signals = try SignalQueue([SIGCHLD, SIGINT, SIGTERM])
  }

  /// A program that is launched directly can be traced by probes. Either all sides have the shell's work, or none.
  private var needsShell: Bool {
    !commands.allSatisfy { command in
      let words = command.split(separator: " ").map(String.init)
      return words.allSatisfy { $0.shellQuoted == $0 }
        && words.first.map { $0.contains("/") && !$0.contains("=") } == true
    }
  }

  mutating func warmUp(rounds: Int) throws(Failure) {
    defer { line.clear() }
    for _ in 0..<rounds {
      for command in commands { _ = try record(command, status: "warming up") }
    }
  }

  mutating func run(upTo count: Int) throws(Failure) {
    defer { line.clear() }
    if Terminal(.standardError) == nil { Console.say("running rounds \(rounds + 1) to \(count).") }
    while rounds < count {
      rounds += 1
      for index in commands.indices.shuffled() {
        try sessions[index].merge(try record(commands[index], status: "round \(rounds) of \(count)"))
      }
    }
  }

  private mutating func record(_ command: String, status: String) throws(Failure) -> Session {
    let (child, session, output) = try attempt("start a recorder") { () throws(SystemError) in
      let nothing = UnsafeRawBufferPointer(start: nil, count: 0)
      let (session, output) = (try FileDescriptor(holding: nothing), try FileDescriptor(holding: nothing))
      let words =
        [Machine.ownProgram, "record", "-o", "-"] + recordFlags + ["--"]
        + (needsShell ? ["sh", "-c", command] : command.split(separator: " ").map(String.init))
      let child = try ChildProcess(
        words, signalMask: signals.originalMask, output: .files(output: session, errors: output))
      try child.start()
      return (child, session, output)
    }
    var interruption: Int32?
    while child.exitStatus == nil {
      line.show("\(status) · \(command)")
      waitUntilReadable([signals.descriptor], timeout: .milliseconds(250))
      while let signal = signals.next() {
        guard signal.number != SIGCHLD else { continue }
        interruption = signal.number
        if !signal.isFromTerminal { child.send(signal.number) }
      }
      child.reap()
    }
    guard interruption == nil else { throw Failure("bench was interrupted, so there is no result.") }
    guard child.exitStatus == 0 else { throw failure(of: command, status: child.exitStatus ?? 0, output: output) }
    var recorded = try SessionFile(try Files.openInput("/proc/self/fd/\(session.number)"), name: "the recording")
      .session
    withExtendedLifetime(session) {}
    recorded.runs[0].subject = command
    return recorded
  }

  private func failure(of command: String, status: Int32, output: FileDescriptor) -> Failure {
    let size = Int((try? output.status().size) ?? 0)
    let tail = String(decoding: (try? output.read(upTo: 4096, at: max(0, size - 4096))) ?? [], as: UTF8.self).split(
      separator: "\n")
    let lines = tail.filter { !$0.hasPrefix("shark: wrote ") && !$0.hasPrefix("shark: warning: No samples") }.suffix(10)
      .map(String.init)
    return Failure(
      "\(command.shellQuoted) failed with status \(status), so there is no result.\(lines.isEmpty ? "" : " Its last output:")",
      advice: lines)
  }
}
