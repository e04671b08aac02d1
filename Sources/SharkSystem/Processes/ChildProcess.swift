import CLinux
import Glibc
import SharkModel

/// A launched command. It is held between `fork` and `exec` until `start`, so that events can be opened on it first.
/// Shark is the subreaper of its descendants, and so learns the CPU time of orphans too.
package final class ChildProcess {
  package enum Output {
    case untouched
    /// Out of the way of a session on standard output.
    case standardError
    /// With no input either, while Shark has the whole terminal.
    case discarded
    /// With no input, and its output into these files.
    case files(output: FileDescriptor, errors: FileDescriptor)
    /// With its input and output through these, and its errors with Shark's.
    case piped(input: FileDescriptor, output: FileDescriptor)
  }

  /// How a command differs from Shark in what it inherits.
  package struct Surroundings: Sendable {
    package var folder: String?
    /// Variables to set, beside Shark's own.
    package var environment: [String: String] = [:]

    package init() {}
  }

  /// `shark.h` learns of a recorder from the last digits of the timer slack, which every descendant inherits.
  package enum Marker {
    case recorder
    case instructionCounter
    /// A recorder that takes messages through the socket with this number, which has three digits.
    case mailbox(UInt)

    fileprivate var digits: UInt {
      switch self {
      case .recorder: 7
      case .instructionCounter: 8
      case .mailbox(let number): number
      }
    }
  }

  package let pid: Int32
  /// As a shell reports it: the exit code, or 128 plus the signal. Nil until `reap` has seen the command end.
  package private(set) var exitStatus: Int32?
  /// Of the command and of every descendant that has been waited for.
  package private(set) var userTime = Nanoseconds.zero
  package private(set) var systemTime = Nanoseconds.zero
  package private(set) var peakMemory: Int64 = 0
  /// From `start` until the command was seen to end.
  package private(set) var wallTime: Nanoseconds?

  private var started = Nanoseconds.zero
  private var gate: FileDescriptor?
  private let report: FileDescriptor

  package init(
    _ command: [String], signalMask: sigset_t, output: Output, marker: Marker? = nil,
    surroundings: Surroundings = Surroundings()
  ) throws(SystemError) {
    // Nothing is allocated after the fork: another thread may hold the allocator's lock.
    func copy(_ text: String) -> UnsafeMutablePointer<CChar>? {
      strdup(text.systemText)
    }
    let arguments = command.map(copy) + [nil]
    let additions = surroundings.environment.sorted(by: <).map { copy("\($0)=\($1)") }
    let variables = Self.ownVariables(except: surroundings.environment.keys) + additions + [nil]
    let folder = surroundings.folder.flatMap(copy)
    defer { for text in arguments + additions + [folder] { free(text) } }
    guard let program = arguments[0] else { throw SystemError("exec", code: ENOENT) }
    let gate = try FileDescriptor.pipe()
    let report = try FileDescriptor.pipe()
    // What becomes of its standard input, output and error; nil leaves one alone.
    let streams: [FileDescriptor?]
    switch output {
    case .untouched: streams = []
    case .standardError: streams = [nil, .standardError]
    case .discarded: streams = Array(repeating: try FileDescriptor(path: "/dev/null", flags: O_RDWR), count: 3)
    case .piped(let input, let output): streams = [input, output]
    case .files(let output, let errors): streams = [try FileDescriptor(path: "/dev/null"), output, errors]
    }
    var mask = signalMask
    _ = shark_become_subreaper()
    // With SIGCHLD ignored, the kernel would discard the exit status.
    let childAction = signal(SIGCHLD, SIG_DFL)

    pid = try systemCall("fork") { shark_fork() }
    if pid == 0 {
      close(gate.writer.number)
      var go: UInt8 = 0
      if read(gate.reader.number, &go, 1) != 1 { _exit(125) }
      for number in streams.indices { if let file = streams[number] { dup2(file.number, Int32(number)) } }
      if let marker { _ = shark_set_timer_slack(UInt(max(0, shark_timer_slack())) / 1000 * 1000 + marker.digits) }
      signal(SIGCHLD, childAction)
      sigprocmask(SIG_SETMASK, &mask, nil)
      if folder.map({ chdir($0) }) ?? 0 == 0 { shark_execvpe(program, arguments, variables) }
      var code = UInt8(truncatingIfNeeded: errno)
      write(report.writer.number, &code, 1)
      _exit(127)
    }
    withExtendedLifetime((gate, report)) {}
    self.gate = gate.writer
    self.report = report.reader
  }

  private static func ownVariables(except names: some Sequence<String>) -> [UnsafeMutablePointer<CChar>?] {
    let prefixes = names.map { $0 + "=" }
    return sequence(first: environ) { $0 + 1 }.lazy.map(\.pointee).prefix { $0 != nil }.filter { variable in
      !prefixes.contains { prefix in variable.map { strncmp($0, prefix, prefix.utf8.count) } == 0 }
    }
  }

  /// A command that was never started ends without having run.
  deinit {
    guard gate != nil else { return }
    kill(pid, SIGKILL)
    waitpid(pid, nil, 0)
  }

  /// Lets the command run. It throws where it cannot be executed.
  package func start() throws(SystemError) {
    started = .now
    try gate?.write([1])
    if let code = try report.read(upTo: 1).first { throw SystemError("exec", code: Int32(code)) }
    gate = nil
  }

  /// Collects every child that has ended, or only this one, without waiting.
  package func reap(isAlone: Bool = true) {
    var status = Int32(0)
    var usage = rusage()
    while let ended = nextEndedChild(amongAll: isAlone), wait4(ended, &status, WNOHANG, &usage) == ended {
      userTime += Nanoseconds(usage.ru_utime)
      systemTime += Nanoseconds(usage.ru_stime)
      peakMemory = max(peakMemory, Int64(usage.ru_maxrss) * 1024)
      guard ended == pid else { continue }
      exitStatus = status & 0x7F == 0 ? (status >> 8) & 0xFF : 128 + status & 0x7F
      wallTime = .now - started
    }
  }

  /// Waits for the command to end, and returns its exit status.
  package func waitForExit() -> Int32 {
    while exitStatus == nil, ChildNews(of: pid, options: 0) != nil || errno == EINTR { reap(isAlone: false) }
    return exitStatus ?? -1
  }

  /// The ptrace sampler's stops show here too, and must be left to it. One of those may stand before the command's end.
  private func nextEndedChild(amongAll: Bool) -> Int32? {
    if exitStatus == nil && ChildNews(of: pid, options: WNOHANG)?.hasEnded == true { return pid }
    guard amongAll, let news = ChildNews(of: nil, options: WNOHANG | ChildNews.ofThisThread) else { return nil }
    return news.hasEnded ? news.pid : nil
  }

  /// Whether any child of Shark's, or any orphan that it has adopted, still runs.
  package var hasLiveFamily: Bool {
    var information = siginfo_t()
    return waitid(P_ALL, 0, &information, WEXITED | WNOHANG | WNOWAIT) == 0
  }

  package func send(_ signal: Int32) {
    if exitStatus == nil { kill(pid, signal) }
  }
}
