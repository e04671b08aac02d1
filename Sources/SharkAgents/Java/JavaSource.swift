import CJavaProtocol
import Glibc
import SharkCollector
import SharkConvert
import SharkModel
import SharkSystem

/// The events of the agent in each JVM of a target.
final class JavaSource: EventSource {
  /// How the agents of a launched command find the recorder.
  private struct Rendezvous {
    let socket: LocalSocket
    let token: UInt64
  }

  private(set) var nextDeadline = Nanoseconds.zero
  private let job: JavaJob
  private let writer: JavaWriter
  private let context: RecordingContext
  /// Nil when attaching.
  private let rendezvous: Rendezvous?
  private var machines: [JavaMachine] = []
  /// The attached processes that are no JVMs themselves, and when to look for new ones below them.
  private var wrappers = (pids: [Int32](), nextLook: Nanoseconds.zero)
  private var nextLook = Nanoseconds.zero
  private var isOn = false
  private var isStopped = false
  private var hasSeenMachine = false
  /// These are without the JVMs that still run.
  private var ledger = Ledger()
  private var warnings: Set<String> = []
  private var overhead = (calls: Int64(0), time: Nanoseconds.zero)

  private static let mostWarnings = 100
  /// A record has its time a moment before it is in the ring.
  private static let ringDelay = Nanoseconds.microseconds(200)

  static func maker(for target: Target, job: JavaJob) throws(Failure) -> SourceMaker {
    if case .machine = target {
      throw Failure(
        "a Java config is for a command or for --pid, not for a machine or a cgroup.",
        "Find the JVMs with: pgrep -a java")
    }
    let library = try AgentLibrary.java()
    let rendezvous = target.isLaunched ? try prepareLaunch(of: library, job: job) : nil
    return { context throws(Failure) in
      let source = JavaSource(job: job, rendezvous: rendezvous, context: context)
      if rendezvous == nil { try source.attach(to: context.target.scope.pids, library: library) }
      return source
    }
  }

  /// Every JVM reads this variable, however it is started.
  private static func prepareLaunch(of library: AgentLibrary, job: JavaJob) throws(Failure) -> Rendezvous {
    let name = "shark-java-\(UInt64.random(in: 0...UInt64.max))"
    let socket = try attempt("listen for the agent") { () throws(SystemError) in try LocalSocket(receivingAs: name) }
    let token = UInt64.random(in: 0...UInt64.max)
    let flag = "-agentpath:\(library.loaderPath)=\(job.agentOptions(token: token, socket: name))"
    let flags = [flag, Machine.environment("JAVA_TOOL_OPTIONS")].compactMap { $0 }
    setenv("JAVA_TOOL_OPTIONS", flags.joined(separator: " "), 1)
    return Rendezvous(socket: socket, token: token)
  }

  private init(job: JavaJob, rendezvous: Rendezvous?, context: RecordingContext) {
    self.job = job
    self.rendezvous = rendezvous
    self.context = context
    writer = job.makeWriter(in: context.pipeline, tally: context.agentSamples)
  }

  var descriptors: [FileDescriptor] { rendezvous.map { [$0.socket.file] } ?? [] }

  /// Returns once each agent has named what is there, which would otherwise be sampled without names.
  private func attach(to pids: [Int32], library: AgentLibrary) throws(Failure) {
    for pid in try JavaAttach.machines(among: pids) {
      add(try JavaAttach(pid).load(library, options: job.agentOptions(token: 0, socket: "")), of: pid)
    }
    wrappers.pids = pids.filter { pid in !machines.contains { $0.pid == pid } }
    wait(upTo: .seconds(10), for: \.is_ready)
    let hasExactLines = machines.allSatisfy { LiveProcess($0.pid).arguments.contains("-XX:+DebugNonSafepoints") }
    guard writer.isOfTime && !hasExactLines else { return }
    warnings.insert(
      "Code that was compiled before the attach knows its inlined methods and lines only roughly. For exact ones, start the JVM with -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints."
    )
  }

  private func add(_ ring: JavaRing, of pid: Int32) {
    ring[\.is_paused] = isOn || writer.isOfCalls ? 0 : 1
    ring[\.is_held] = 1
    machines.append(JavaMachine(pid: pid, ring: ring, writer: writer, pipeline: context.pipeline))
    // In a time profile, the kernel's records tell of the processes.
    guard !writer.isOfTime else { return }
    var snapshot = context.inspector.snapshot(of: pid) ?? ProcessSnapshot(pid: pid, name: "java")
    snapshot.code = []
    snapshot.time = .now
    if snapshot.threads.isEmpty { snapshot.threads = [(pid, snapshot.name)] }
    context.pipeline.tasks.adopt(snapshot, isNew: rendezvous != nil)
  }

  private func wait(upTo timeout: Nanoseconds, for flag: KeyPath<shark_java_ring, UInt64>) {
    let deadline = Nanoseconds.now + timeout
    while .now < deadline && machines.contains(where: { $0.ring[flag] == 0 && LiveProcess($0.pid).isAlive }) {
      usleep(2000)
      for machine in machines { machine.ring.take() }
    }
  }

  /// A call trace goes on, to know where each thread is.
  func setOn(_ isOn: Bool) {
    self.isOn = isOn
    for machine in machines where !writer.isOfCalls { machine.ring[\.is_paused] = isOn ? 0 : 1 }
  }

  func receive() -> Nanoseconds {
    let now = Nanoseconds.now
    if let rendezvous { receiveGreetings(at: rendezvous) }
    if now >= nextLook || isStopped {
      for machine in machines where machine.end == nil && !LiveProcess(machine.pid).isAlive { machine.end = .now }
      // In a time profile, the kernel's records say when a process has ended.
      nextLook = now + .milliseconds(writer.isOfTime ? 1000 : 50)
    }
    if !wrappers.pids.isEmpty && now >= wrappers.nextLook { lookForLateMachines() }
    let fullest = machines.map { $0.ring.take() }.max() ?? 0
    nextDeadline = now + (fullest > 0.1 ? .milliseconds(1) : job.readingInterval)
    return isStopped ? .never : now - Self.ringDelay
  }

  private func receiveGreetings(at rendezvous: Rendezvous) {
    while let (bytes, pid, file) = rendezvous.socket.receiveDatagram() {
      // Anyone can see the socket's name; only the command has the token.
      guard bytes.elementsEqual(withUnsafeBytes(of: rendezvous.token, Array.init)), pid > 0 else { continue }
      if let file, let ring = withExtendedLifetime(file, { JavaRing(path: "/proc/self/fd/\(file.number)") }) {
        add(ring, of: pid)
      } else {
        leaveOutMachine(
          because:
            "The memory of the agent in JVM \(pid) could not be opened. Check Shark's limit on open files: ulimit -n")
      }
    }
  }

  /// Attaching can take seconds, for which the others' events would have to wait.
  private func lookForLateMachines() {
    wrappers.nextLook = .now + .milliseconds(500)
    let others = LiveProcess.descendants(of: wrappers.pids).filter { found in !machines.contains { $0.pid == found.pid }
    }
    guard others.contains(where: \.hasJVM) else { return }
    wrappers.pids = []
    leaveOutMachine(
      because:
        "A JVM started after the attach, so it has no Java frames. Launch its wrapper under Shark, to get every JVM.")
  }

  /// In a time profile its time is still sampled, by the kernel's timer.
  private func leaveOutMachine(because cause: String) {
    if writer.isOfTime { warnings.insert(cause) } else { ledger.add(1, of: .unfollowedTasks, because: cause) }
  }

  var nextTime: Nanoseconds { machines.reduce(.never) { min($0, $1.ring.nextTime) } }

  func deliver(upTo time: Nanoseconds) {
    let deadline = context.pipeline.admission.deadline
    for machine in machines {
      machine.read(upTo: time)
      // The methods that are still running get their time before the recording closes.
      if time == deadline && writer.isOfCalls { machine.finish(at: min(time, machine.end ?? time)) }
    }
    machines.removeAll { machine in
      guard machine.ring.isRead, machine.end ?? .never <= time else { return false }
      machine.finish(at: min(machine.end ?? .never, deadline))
      settle(machine)
      return true
    }
  }

  private func settle(_ machine: JavaMachine) {
    if !writer.isOfTime, let end = machine.end { context.pipeline.tasks.end(machine.pid, at: end) }
    ledger.merge(machine.ledger)
    // The ring's head is the agent's own count of what it began to write.
    if machine.ring.hasBacklog && (machine.end != nil || machine.ring[\.is_done] == 0) {
      ledger.add(1, of: machine.lossKind)
    }
    if warnings.count < Self.mostWarnings { warnings.formUnion(machine.warnings) }
    overhead.calls += machine.callOverhead.calls
    overhead.time += machine.callOverhead.time
    hasSeenMachine = hasSeenMachine || machine.hasStarted
  }

  func stop() -> Nanoseconds {
    let end = Nanoseconds.now
    isStopped = true
    for machine in machines { machine.ring[\.is_closed] = 1 }
    // Walking a large heap takes a while.
    wait(upTo: .seconds(writer.objects != nil && rendezvous != nil ? 30 : 2), for: \.is_done)
    return end
  }

  func describe(in run: inout Run) {
    for part in machines.map(\.ledger) + [ledger] { run.ledger.merge(part) }
    run.warnings += warnings.sorted()
    guard overhead.calls > 0 else { return }
    let part = run.duration.map { ", in a run of \($0)" } ?? ""
    let each = Nanoseconds(overhead.time.count / overhead.calls)
    run.warnings.insert(
      "Tracing slowed the program by an estimated \(overhead.time) of its threads' time\(part): \(each) for each of \(overhead.calls.counting("call")). "
        + "Extra compiling and lost inlining come on top. The times include all that, so short methods look slower than they are.",
      at: 0)
  }

  /// Each JVM's books were closed as it was settled, which leaves the case that there was none.
  func closeBooks(in run: inout Run) -> Bool {
    if !hasSeenMachine {
      run.ledger.add(1, of: .untracedCode, because: "No JVM loaded the agent, so there are no Java frames.")
    }
    return true
  }

  var shortfall: Failure? {
    guard hasSeenMachine else {
      guard rendezvous != nil else {
        return Failure("the agent did not start in the JVM, so there are no Java frames.", advice: warnings.sorted())
      }
      let advice =
        "A JVM must inherit JAVA_TOOL_OPTIONS and the network namespace from Shark; for a daemon's or a container's, use --pid. For other programs, leave out --config."
      return Failure(
        "the command started no JVM that loaded the agent, so there are no Java frames.",
        advice: warnings.sorted() + ledger.allCauses + [advice])
    }
    guard case .calls(let classes) = job, overhead.calls == 0 else { return nil }
    return Failure(
      "no method of \(classes.joined(separator: ", ")) was called.",
      "--include takes whole names, such as com.example.Parser, com.example or '*Parser'.")
  }

  func close() {
    for machine in machines { machine.ring[\.is_closed] = 1 }
    rendezvous?.socket.refuseMore()
  }
}
