import CJavaProtocol
import Glibc
import SharkCollector
import SharkConvert
import SharkModel
import SharkSystem

/// The events of the agent in each JVM of a target. In a time profile the kernel's timer runs too, for all the threads
/// and processes that no agent samples.
final class JavaSource: EventSource {
  private(set) lazy var inspector = kernel?.inspector ?? LiveInspector(storesArguments: options.storesArguments)

  private let options: RecordingOptions
  private let library: AgentLibrary
  private let interval: Int64
  /// Nil when attaching.
  private let socket: LocalSocket?
  private let token = UInt64.random(in: 0...UInt64.max)
  private var kernel: (any EventSource)?
  private var links: (converter: Converter, agenda: Agenda)?
  private var machines: [JavaMachine] = []
  /// The attached processes that are no JVMs themselves, and when to look for new ones below them.
  private var wrappers = (pids: [Int32](), nextLook: Nanoseconds.zero)
  private var (nextReading, nextLook) = (Nanoseconds.zero, Nanoseconds.zero)
  private var (isOn, isStopped, hasSeenMachine) = (true, false, false)
  /// Of the JVMs that have ended.
  private var past = (
    anomalies: [Anomaly: Int64](), warnings: Set<String>(), calls: Int64(0), overhead: Nanoseconds.zero
  )

  init(_ target: Target, options: RecordingOptions) throws(Failure) {
    if case .machine = target {
      throw Failure(
        "a Java config is for a command or for --pid, not for a machine or a cgroup.",
        "Find the JVMs with: pgrep -a java")
    }
    (self.options, library) = (options, try AgentLibrary.java())
    interval = options.sampleBytes ?? options.shiftedInterval().count
    let name = "shark-java-\(UInt64.random(in: 0...UInt64.max))"
    socket =
      target.isLaunched
      ? try attempt("listen for the agent") { () throws(SystemError) in try LocalSocket(receivingAs: name) } : nil
    guard target.isLaunched else { return }
    // Every JVM reads this variable, however it is started.
    let flags = [
      "-agentpath:\(library.loaderPath)=\(agentOptions(socket: name))", Machine.environment("JAVA_TOOL_OPTIONS"),
    ]
    setenv("JAVA_TOOL_OPTIONS", flags.compactMap { $0 }.joined(separator: " "), 1)
  }

  private func agentOptions(socket: String) -> String {
    let mode =
      options.java == .time ? SHARK_JAVA_TIME : options.java == .calls ? SHARK_JAVA_CALLS : SHARK_JAVA_ALLOCATIONS
    return "\(mode),\(geteuid() == 0 ? 1 : 0),\(interval),\(token),\(socket),"
      + options.includedClasses.joined(separator: ":").replacing(".", with: "/")
  }

  var series: [Series] { kernel?.series ?? (options.java == .calls ? [.calls] : [.objects, .releases]) }
  var period: Nanoseconds { kernel?.period ?? .zero }
  var descriptors: [FileDescriptor] { (kernel?.descriptors ?? []) + (socket.map { [$0.file] } ?? []) }
  var nextDeadline: Nanoseconds { min(nextReading, kernel?.nextDeadline ?? .never) }

  func open() throws(Failure) { if options.java == .time { kernel = try options.kernelSource() } }

  func start(_ target: any RecordingTarget, converter: Converter, agenda: Agenda, isOn: Bool) throws(Failure) {
    (links, self.isOn) = ((converter, agenda), false)
    if socket == nil { try attach(to: target.pids) }
    if let kernel {
      try kernel.start(target, converter: converter, agenda: agenda, isOn: isOn)
    } else {
      try target.release(inspector: inspector)
    }
    switchAgents(to: isOn)
    for machine in machines { machine.isOn = isOn }
  }

  /// Returns once each agent has named what is there, which would otherwise be sampled without names.
  private func attach(to pids: [Int32]) throws(Failure) {
    for pid in try JavaAttach.machines(among: pids) {
      add(try JavaAttach(pid).load(library, options: agentOptions(socket: "")), of: pid)
    }
    wrappers.pids = pids.filter { pid in !machines.contains { $0.pid == pid } }
    wait(upTo: .seconds(10), for: \.is_ready)
    if options.java == .time
      && !machines.allSatisfy({ LiveProcess($0.pid).arguments.contains("-XX:+DebugNonSafepoints") })
    {
      past.warnings.insert(
        "Code that was compiled before the attach knows its inlined methods and lines only roughly. For exact ones, start the JVM with -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints."
      )
    }
  }

  private func add(_ ring: JavaRing, of pid: Int32) {
    guard let converter = links?.converter else { return }
    (ring[\.is_paused], ring[\.is_held]) = (isOn || options.java == .calls ? 0 : 1, 1)
    machines.append(JavaMachine(pid: pid, ring: ring, measure: options.java, interval: interval, converter: converter))
    machines.last?.isOn = isOn
    guard kernel == nil else { return }
    var snapshot = inspector.snapshot(of: pid) ?? ProcessSnapshot(pid: pid, name: "java")
    (snapshot.code, snapshot.time) = ([], .now)
    if snapshot.threads.isEmpty { snapshot.threads = [(pid, snapshot.name)] }
    converter.tasks.adopt(snapshot, isNew: socket != nil)
  }

  private func wait(upTo timeout: Nanoseconds, for flag: KeyPath<shark_java_ring, UInt64>) {
    let deadline = Nanoseconds.now + timeout
    while .now < deadline && machines.contains(where: { $0.ring[flag] == 0 && LiveProcess($0.pid).isAlive }) {
      usleep(2000)
      for machine in machines { machine.ring.take() }
    }
  }

  /// A call trace goes on, to know where each thread is.
  private func switchAgents(to isOn: Bool) {
    self.isOn = isOn
    for machine in machines where options.java != .calls { machine.ring[\.is_paused] = isOn ? 0 : 1 }
  }

  func setOn(_ isOn: Bool) throws(Failure) {
    links?.agenda.add(at: .now) { [unowned self] _ in for machine in machines { machine.isOn = isOn } }
    try kernel?.setOn(isOn)
    switchAgents(to: isOn)
  }

  func receive() -> Nanoseconds? {
    let (now, horizon) = (Nanoseconds.now, kernel?.receive())
    while let (bytes, pid, file) = socket?.receiveDatagram() {
      guard bytes.elementsEqual(withUnsafeBytes(of: token, Array.init)), pid > 0, let file,
        let ring = withExtendedLifetime(file, { JavaRing(path: "/proc/self/fd/\(file.number)") })
      else { continue }
      add(ring, of: pid)
    }
    if now >= nextLook || isStopped {
      for machine in machines where machine.end == nil && !LiveProcess(machine.pid).isAlive { machine.end = .now }
      nextLook = now + .milliseconds(50)
    }
    if !wrappers.pids.isEmpty && now >= wrappers.nextLook { lookForLateMachines() }
    let fullest = machines.map { $0.ring.take() }.max() ?? 0
    nextReading = now + .milliseconds(fullest > 0.1 ? 1 : options.java == .calls ? 5 : 20)
    links?.converter.heap?.deadline = links?.agenda.deadline ?? .never
    // A record has its time a moment before it is in the ring.
    return kernel != nil ? horizon : isStopped ? .never : now - .microseconds(200)
  }

  /// Attaching can take seconds, for which the others' events would have to wait.
  private func lookForLateMachines() {
    wrappers.nextLook = .now + .milliseconds(500)
    let others = LiveProcess.descendants(of: wrappers.pids).filter { found in !machines.contains { $0.pid == found.pid }
    }
    guard others.contains(where: \.hasJVM) else { return }
    wrappers.pids = []
    past.warnings.insert(
      "A JVM started after the attach, so it has no Java frames. Launch its wrapper under Shark, to get every JVM.")
  }

  func catchUp(to time: Nanoseconds) throws(Failure) {
    guard let (converter, agenda) = links else { return }
    // The kernel's source fails only where it is switched.
    for machine in machines { machine.read(upTo: time) { try? kernel?.catchUp(to: $0) } }
    try kernel?.catchUp(to: time)
    if time == agenda.deadline && options.java == .calls {
      for machine in machines { machine.finish(at: min(time, machine.end ?? time)) }
    }
    machines.removeAll { machine in
      guard machine.ring.isRead, machine.end ?? .never <= time else { return false }
      machine.finish(at: min(machine.end ?? .never, agenda.deadline))
      if kernel == nil, let end = machine.end { converter.tasks.end(machine.pid, at: end) }
      past.anomalies.merge(machine.anomalies, uniquingKeysWith: +)
      past.warnings.formUnion(machine.warnings.prefix(past.warnings.count < 100 ? 100 : 0))
      (past.calls, past.overhead) = (past.calls + machine.callOverhead.calls, past.overhead + machine.callOverhead.time)
      hasSeenMachine = hasSeenMachine || machine.hasStarted
      return true
    }
  }

  func stop() throws(Failure) -> Nanoseconds {
    let end = try kernel?.stop() ?? .now
    isStopped = true
    for machine in machines { machine.ring[\.is_closed] = 1 }
    // Walking a large heap takes a while.
    wait(upTo: .seconds(options.java == .allocations && socket != nil ? 30 : 2), for: \.is_done)
    return end
  }

  func describe(in run: inout Run, origin: Nanoseconds) {
    kernel?.describe(in: &run, origin: origin)
    for anomalies in machines.map(\.anomalies) + [past.anomalies] {
      run.anomalies.merge(anomalies, uniquingKeysWith: +)
    }
    run.warnings += past.warnings.sorted()
    guard past.calls > 0 else { return }
    let part = run.duration.map { ", in a run of \($0)" } ?? ""
    run.warnings.insert(
      "Tracing slowed the program by an estimated \(past.overhead) of its threads' time\(part): \(Nanoseconds(past.overhead.count / past.calls)) for each of \(past.calls.counting("call")). "
        + "Extra compiling and lost inlining come on top. The times include all that, so short methods look slower than they are.",
      at: 0)
  }

  func conclude(_ run: inout Run) throws(Failure) -> Bool { try kernel?.conclude(&run) ?? true }

  var shortfall: Failure? {
    guard hasSeenMachine else {
      return Failure(
        socket == nil
          ? "the agent did not start in the JVM, so there are no Java frames."
          : "the command started no JVM that loaded the agent, so there are no Java frames.",
        advice: past.warnings.sorted()
          + (socket == nil
            ? []
            : [
              "A JVM must inherit JAVA_TOOL_OPTIONS and the network namespace from Shark; for a daemon's or a container's, use --pid. For other programs, leave out --config."
            ]))
    }
    guard options.java == .calls, past.calls == 0 else { return nil }
    return Failure(
      "no method of \(options.includedClasses.joined(separator: ", ")) was called.",
      "--include takes whole names, such as com.example.Parser, com.example or '*Parser'.")
  }

  func close() {
    for machine in machines { machine.ring[\.is_closed] = 1 }
    socket?.refuseMore()
    kernel?.close()
  }
}
