import Glibc
import SharkExchange
import SharkModel
import SharkSystem

/// Runs a command under valgrind's callgrind, and collects what each of its processes counted.
final class Callgrind {
  /// In the order in which they were written.
  private(set) var parts: [InstructionCount.Part] = []
  private(set) var ledger = Ledger()
  private(set) var warnings: [String] = []
  private let folder: String
  private let watch: FolderWatch
  private var written: [(name: String, pid: Int32)] = []

  /// A forked child inherits the counts that have not been dumped, and `exec` discards them.
  private static let dumpsBefore = [
    "fork", "_Fork", "__libc_fork", "vfork", "__vfork", "posix_spawn*", "__spawnix", "execve", "execveat", "fexecve",
  ]
  private static let finalTrigger = "Program termination"

  /// Why no instructions can be counted here.
  static var obstacle: Failure? {
    guard Files.program(named: "valgrind") == nil else { return nil }
    return Failure(
      "counting instructions needs valgrind, which is not on PATH.",
      "Install it, as with: sudo apt-get install valgrind")
  }

  init() throws(Failure) {
    if let obstacle = Self.obstacle { throw obstacle }
    let folder = try attempt("create a folder in TMPDIR") { () throws(SystemError) in try Files.createPrivateFolder() }
    self.folder = Files.resolved(folder) ?? folder
    watch = try attempt("watch \(folder)") { () throws(SystemError) in try FolderWatch(folder) }
  }

  deinit { Files.removeFlatFolder(folder) }

  /// Returns the command's exit status.
  func run(_ command: [String], signals: SignalQueue, output: ChildProcess.Output) throws(Failure) -> Int32 {
    let place = folder.replacing("%", with: "%%")
    let flags =
      ["--tool=callgrind", "--command-line-only=yes", "--quiet", "--vgdb=no", "--trace-children=yes"]
      + ["--log-file=\(place)/log.%p", "--callgrind-out-file=\(place)/out.%p"] + CallgrindDump.flags
      + Self.dumpsBefore.map { "--dump-before=" + $0 }
    let child = try attempt("run valgrind") { () throws(SystemError) in
      let child = try ChildProcess(
        ["valgrind"] + flags + ["--"] + command, signalMask: signals.originalMask, output: output,
        marker: .instructionCounter)
      try child.start()
      return child
    }
    var line = StatusLine()
    defer { line.clear() }
    let start = Nanoseconds.now
    while child.exitStatus == nil {
      if .now - start > .seconds(1) {
        line.show("counting instructions under valgrind · \((.now - start).count / 1_000_000_000) s")
      }
      waitUntilReadable([signals.descriptor, watch.descriptor], timeout: .seconds(1))
      while let signal = signals.next() {
        if signal.number != SIGCHLD && !signal.isFromTerminal { child.send(signal.number) }
      }
      child.reap()
      collect()
    }
    let status = child.exitStatus ?? 0
    try closeBooks(root: child.pid, program: command[0], wasKilled: status == 128 + SIGKILL)
    return status
  }

  /// A process's last dump is `out.PID`, and those before it `out.PID.N`. After an `exec`, N starts again, so each is
  /// moved out of the way at once. Valgrind takes a tenth of a second to start.
  private func collect() {
    for name in watch.takeWritten() where !name.hasPrefix("log.") {
      let words = name.split(separator: ".")
      guard words.first == "out", let pid = words.dropFirst().first.flatMap({ Int32($0) }) else {
        noteOverwritten()
        continue
      }
      guard words.count > 2 else {
        written.removeAll { $0.name == name }
        written.append((name, pid))
        continue
      }
      let kept = "part.\(UInt64.random(in: 0 ... .max))"
      if rename("\(folder)/\(name)".systemText, "\(folder)/\(kept)".systemText) == 0 {
        written.append((kept, pid))
      } else {
        noteOverwritten()
      }
    }
  }

  private func noteOverwritten() {
    ledger.add(1, of: .incompleteFiles, because: "Shark was held up, and valgrind overwrote some of its counts.")
  }

  /// Every process opens a log, which is the independent list of those that must have counts.
  private func closeBooks(root: Int32, program: String, wasKilled: Bool) throws(Failure) {
    if watch.hasMissedSome { noteOverwritten() }
    for (name, pid) in written {
      let path = "\(folder)/\(name)"
      guard let header = CallgrindDump.Header(path: path), header.isWhole else {
        if !name.hasPrefix("out.") { ledger.add(1, of: .incompleteFiles, because: Self.cutShort) }
        continue
      }
      parts.append(InstructionCount.Part(path: path, pid: pid, header: header))
    }
    let byProcess = Dictionary(grouping: parts, by: \.pid)
    let logged = Files.entries(in: folder).compactMap { $0.hasPrefix("log.") ? Int32($0.dropFirst(4)) : nil }
    for pid in Set(logged + [root]).sorted() {
      let log = Files.text(at: "\(folder)/log.\(pid)", limit: 1 << 20) ?? ""
      let own = byProcess[pid] ?? []
      let hasEnded = own.last?.header.trigger == Self.finalTrigger
      if pid == root && own.isEmpty && !wasKilled {
        throw Failure(
          "valgrind could not count \(program).",
          advice: Self.lastLines(of: log) + [Self.hint(for: log) ?? Self.cutShort])
      }
      if !hasEnded {
        ledger.add(1, of: .unfollowedTasks, because: Self.hint(for: log) ?? Self.unfinished)
      } else if pid != root && own.first?.header.startsProgram == true {
        ledger.add(1, of: .unfollowedTasks, because: Self.unannounced)
      } else if let hint = Self.hint(for: log), !warnings.contains(hint) {
        warnings.append(hint)
      }
    }
  }

  private static let cutShort = "If valgrind's file was cut short, make room in TMPDIR."
  private static let unfinished =
    "A process was killed by SIGKILL, or outlived the command, so valgrind never wrote its counts. Have the command wait for it."
  private static let unannounced =
    "A child was started without the C library's fork, or from a program with no symbol for it, so its counts cannot be told from its parent's. Do not strip a static program."

  private static func hint(for log: String) -> String? {
    if log.has("unhandled instruction") || log.has("Unrecognised instruction") {
      return
        "The program has an instruction that valgrind lacks, such as one of AVX-512. Build it for an older CPU, as with -march=x86-64-v3."
    }
    if log.has("corrupted debuginfo") {
      return
        "Valgrind could not read the program's debug information: before 3.20, it lacks clang's DWARF 5. Build with -gdwarf-4, or install a later valgrind."
    }
    return nil
  }

  private static func lastLines(of log: String) -> [String] { log.split(separator: "\n").suffix(5).map(String.init) }
}
