import CJavaProtocol
import Glibc
import SharkModel
import SharkSystem

/// Loads the agent into a running JVM through HotSpot's attach mechanism, as its attachListener_linux.cpp expects.
struct JavaAttach {
  private let process: LiveProcess
  private let ownID: Int32
  private let root: FileDescriptor
  /// Its `/tmp`, which may be a container's.
  private let folder: FileDescriptor
  private var socketPath: String { path(".java_pid\(ownID)") }

  /// The JVMs among these processes and their descendants.
  static func machines(among pids: [Int32]) throws(Failure) -> [Int32] {
    var found: [Int32] = []
    for process in pids.map(LiveProcess.init) {
      guard process.root != nil else {
        throw Failure(
          "cannot attach to process \(process.pid): it belongs to another user, or has ended.",
          "Run Shark as that user, or with sudo.")
      }
      // The launcher needs a moment to load the JVM.
      _ = waitUntil(.seconds(2)) { process.executable?.baseName != "java" || process.hasJVM }
      let machines = ([process] + LiveProcess.descendants(of: [process.pid])).filter(\.hasJVM).map(\.pid)
      guard !machines.isEmpty else {
        throw Failure(
          "cannot attach to process \(process.pid) (\(process.summary?.name ?? "ended")): it is not a JVM, and has started none.",
          "Find the JVMs with 'pgrep -a java'. For other programs, leave out --config.")
      }
      found += machines.filter { !found.contains($0) }
    }
    return found
  }

  init(_ pid: Int32) throws(Failure) {
    process = LiveProcess(pid)
    guard let root = process.root, let folder = try? FileDescriptor(handleOf: "/tmp", root: root) else {
      throw Failure(
        "cannot attach to the JVM \(pid): its /tmp cannot be reached.", "Run Shark as the JVM's user, or with sudo.")
    }
    (ownID, self.root, self.folder) = (process.ownID ?? pid, root, folder)
  }

  func load(_ library: AgentLibrary, options: String) throws(Failure) -> JavaRing {
    try startListener()
    var reply = ""
    // It may not see Shark's own files, or may not be allowed to read them.
    if let seen = try? FileDescriptor(handleOf: library.path, root: root).status(),
      (try? library.file.status())?.isSameFile(as: seen) == true
    {
      reply = try ask(["load", library.path, "true", options])
    }
    if Self.agentStatus(in: reply) == nil && !reply.contains("EnableDynamicAgentLoading") {
      reply = try loadCopy(of: library, options: options)
    }
    switch Self.agentStatus(in: reply) {
    case 0: break
    case SHARK_JAVA_BUSY: throw refusal("another Shark is recording it.", "End that recording first.")
    case SHARK_JAVA_SIGNAL_TAKEN:
      throw refusal("another profiler in it uses SIGPROF.", "Restart the JVM without that profiler.")
    case SHARK_JAVA_UNSUPPORTED:
      throw refusal(
        "it lacks what this config needs.", "That is HotSpot 11 or later, with no other agent that samples allocations."
      )
    case SHARK_JAVA_NO_ROOM:
      throw refusal("it has no room for the agent's memory or thread.", "Check its limits in \(process.path)/limits.")
    default:
      throw refusal(
        "it did not load the agent. It said: "
          + reply.split(separator: "\n").dropFirst().joined(separator: " ").prefix(500),
        "Launch it under Shark instead.")
    }
    for name in Files.entries(in: process.livePath + "/fd") {
      let path = "\(process.livePath)/fd/\(name)"
      if Files.linkTarget(of: path)?.hasPrefix("/memfd:" + SHARK_JAVA_RING_NAME) == true,
        let ring = JavaRing(path: path), ring[\.is_held] == 0
      {
        return ring
      }
    }
    throw refusal("the agent's memory cannot be opened.", "Run Shark as the JVM's user, or with sudo.")
  }

  private static func agentStatus(in reply: String) -> Int32? {
    let lines = reply.split(separator: "\n")
    return lines.count > 1 && lines[0] == "0" ? Int32(lines[1].trimmingPrefix("return code: ")) : nil
  }

  /// The loader knows a library by its name, so a later attach gets the same copy, and only a new build another.
  private func loadCopy(of library: AgentLibrary, options: String) throws(Failure) -> String {
    let name = ".shark-java-\(ownID)-\((try? library.file.status())?.modified.count ?? 0).so"
    unlink(path(name))
    defer { unlink(path(name)) }
    try attempt("copy the agent into the JVM's /tmp") { () throws(SystemError) in
      let copy = try FileDescriptor(path: path(name), flags: O_WRONLY | O_CREAT | O_EXCL)
      fchmod(copy.number, 0o444)
      try copy.write(try library.file.read(upTo: 64 << 20, at: 0))
    }
    return try ask(["load", "/tmp/" + name, "true", options])
  }

  private func path(_ name: String) -> String { "/proc/self/fd/\(folder.number)/\(name)" }

  private func refusal(_ cause: String, _ advice: String) -> Failure {
    SignalQueue.isEndingPending
      ? Failure("interrupted while attaching to the JVM \(process.pid).")
      : Failure("cannot attach to the JVM \(process.pid): " + cause, advice)
  }

  /// Anyone can put a socket into `/tmp`, so the kernel has to say that this one is the JVM's.
  private func connection() -> LocalSocket? {
    guard FileStatus(path: socketPath, followingLinks: false).map({ $0.mode & S_IFMT == S_IFSOCK }) == true else {
      return nil
    }
    return (try? LocalSocket(connectingToFile: socketPath)).flatMap { $0.peer?.pid == process.pid ? $0 : nil }
  }

  /// A JVM starts to listen when it gets SIGQUIT and finds a certain file. With no handler that signal would end it, and
  /// with attaching disabled it would print its threads.
  private func startListener() throws(Failure) {
    guard process.status("State")?.first != "T" else {
      throw refusal("it is stopped.", "Continue it with: kill -CONT \(process.pid)")
    }
    if connection() != nil { return }
    let environment =
      Files.text(at: process.livePath + "/environ")?.split(separator: "\0").filter {
        $0.prefix { $0 != "=" }.hasSuffix("_OPTIONS")
      } ?? []
    let flags = (environment.map(String.init) + process.arguments).flatMap { $0.split { " =".contains($0) } }
    func isReady() -> Bool {
      (process.status("SigCgt").flatMap { UInt64($0, radix: 16) } ?? 0) >> UInt64(SIGQUIT - 1) & 1 != 0
        && process.threads.contains { process.name(ofThread: $0) == "Signal Dispatch" }
    }
    let disabled = refusal(
      "it has attaching disabled.", "Start it without -XX:+DisableAttachMechanism, or launch it under Shark.")
    guard flags.last(where: { $0.hasSuffix("DisableAttachMechanism") })?.contains("+") != true else { throw disabled }
    guard Self.waitUntil(.seconds(3), { isReady() || connection() != nil }) else {
      throw refusal(
        "it neither listens nor handles SIGQUIT.",
        "Attaching needs HotSpot 11 or later, with attaching enabled. Launch it under Shark instead.")
    }
    if connection() != nil { return }
    guard !saysAttachingIsDisabled else { throw disabled }
    let trigger = path(".attach_pid\(ownID)")
    unlink(trigger)
    defer { unlink(trigger) }
    try attempt("create a file in the JVM's /tmp") { () throws(SystemError) in
      let file = try FileDescriptor(path: trigger, flags: O_WRONLY | O_CREAT | O_EXCL, mode: 0o600)
      _ = fchown(file.number, process.user ?? geteuid(), .max)
    }
    kill(process.pid, SIGQUIT)
    guard Self.waitUntil(.seconds(10), { connection() != nil || !process.isAlive }) else {
      throw refusal(
        "it did not start to listen within 10 s.",
        "It may be hung, have attaching disabled, or have lost its socket in /tmp. Launch it under Shark instead.")
    }
  }

  /// By its performance counters, which also know of flags from files. The value follows its name, after padding.
  private var saysAttachingIsDisabled: Bool {
    let name = Array("sun.rt.jvmCapabilities".utf8)
    return process.regions.contains { region in
      guard region.path.directoryName.baseName.hasPrefix("hsperfdata_"),
        let bytes = try? FileDescriptor(regularFile: region.path, root: root).read(upTo: 1 << 20),
        let found = bytes.firstRange(of: name)
      else { return false }
      return bytes[found.upperBound...].first { $0 != 0 } == UInt8(ascii: "0")
    }
  }

  private func ask(_ words: [String]) throws(Failure) -> String {
    guard let socket = connection() else { throw refusal("it has ended, or has closed its socket.", "Try again.") }
    socket.send((["1"] + words).map { $0 + "\0" }.joined())
    var reply = ""
    let isComplete = Self.waitUntil(.seconds(20)) {
      let part = socket.receive()
      reply += part ?? ""
      return part == "" || reply.utf8.count > 1 << 16
    }
    guard isComplete else { throw refusal("it did not answer within 20 s.", "It may be stopped or hung.") }
    return reply
  }

  private static func waitUntil(_ timeout: Nanoseconds, _ condition: () -> Bool) -> Bool {
    let deadline = Nanoseconds.now + timeout
    while !condition() {
      guard .now < deadline, !SignalQueue.isEndingPending else { return false }
      usleep(5000)
    }
    return true
  }
}

extension LiveProcess {
  var hasJVM: Bool { executableRegions.contains { $0.path.baseName.hasPrefix("libjvm.so") } }
}
