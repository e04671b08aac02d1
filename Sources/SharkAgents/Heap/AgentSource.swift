import CHeapProtocol
import Glibc
import SharkCollector
import SharkConvert
import SharkModel
import SharkSystem

/// The allocations of a launched command and its descendants, from the agent that each of them loads.
final class AgentSource: EventSource {
  let series: [Series] = [.allocations, .releases]
  let period = Nanoseconds.zero
  let inspector: LiveInspector
  private(set) var nextDeadline = Nanoseconds.zero

  private let socket: LocalSocket
  /// Anyone can see the socket's name; only the command has this.
  private let token = UInt64.random(in: 0...UInt64.max)
  private let agents: [AgentLibrary]
  private var links: (converter: Converter, agenda: Agenda)?
  /// In the order of their greetings.
  private var processes: [AgentProcess] = []
  private var nextLook = Nanoseconds.zero
  private var isStopped = false
  private let untraced = UntracedCode()
  private var warnings: Set<String> = []
  /// Of the processes that have ended.
  private var past = (counts: [String: Int64](), lost: Int64(0), highWater: Int64(0))

  /// `libraries` are those that the command itself needs.
  init(options: RecordingOptions, libraries: [String], warning: String? = nil) throws(Failure) {
    warnings = Set([warning].compactMap { $0 })
    let (name, preloaded) = ("shark-heap-\(UInt64.random(in: 0...UInt64.max))", Machine.environment("LD_PRELOAD"))
    let hasOperators = (libraries + [preloaded ?? ""]).contains {
      HeapTrace.allocatorsWithOperators.contains(where: $0.contains)
    }
    agents = try (hasOperators ? ["heap", "heap-new"] : ["heap"]).map { name throws(Failure) in try AgentLibrary(name) }
    socket = try attempt("listen for the agent") { () throws(SystemError) in try LocalSocket(receivingAs: name) }
    inspector = LiveInspector(storesArguments: options.storesArguments)
    setenv("LD_PRELOAD", (agents.map(\.loaderPath) + (preloaded.map { [$0] } ?? [])).joined(separator: ":"), 1)
    setenv(SHARK_HEAP_VARIABLE, "\(name):\(token):\(options.sampleBytes ?? 0)", 1)
  }

  var descriptors: [FileDescriptor] { [socket.file] }

  func start(_ target: any RecordingTarget, converter: Converter, agenda: Agenda, isOn: Bool) throws(Failure) {
    links = (converter, agenda)
    untraced.expect(target.subject, in: target.pids[0])
    converter.heap?.isOn = isOn
    var snapshot = ProcessSnapshot(pid: target.pids[0], name: String(target.subject.prefix { $0 != " " }).baseName)
    (snapshot.threads, snapshot.time) = ([(snapshot.pid, snapshot.name)], .now)
    converter.tasks.adopt(snapshot, isNew: true)
    try target.release(inspector: inspector)
  }

  func setOn(_ isOn: Bool) { links?.agenda.add(at: .now) { [heap = links?.converter.heap] _ in heap?.isOn = isOn } }

  func receive() -> Nanoseconds? {
    guard let (converter, agenda) = links else { return nil }
    let now = Nanoseconds.now
    while let (bytes, pid, file) = socket.receiveDatagram() {
      guard bytes.count == MemoryLayout<shark_heap_greeting>.size, pid > 0,
        case let greeting = bytes.withUnsafeBytes({ $0.loadUnaligned(as: shark_heap_greeting.self) }),
        greeting.token == token, let ring = file.flatMap(HeapRing.init)
      else { continue }
      let process = AgentProcess(
        greeting, from: pid, ring: ring, converter: converter, agenda: agenda,
        storesArguments: inspector.storesArguments, untraced: untraced)
      if let old = processes.last(where: { $0.pid == pid && $0.end == nil }) {
        old.end = (process.start, !process.isFork)
      }
      processes.append(process)
    }
    if now >= nextLook || isStopped {
      for process in processes where process.end == nil { look(at: process) }
      nextLook = now + .milliseconds(20 + Int64(processes.count))
    }
    converter.heap?.deadline = agenda.deadline
    nextDeadline = now + .milliseconds(5)
    // An event has its time a moment before it is in the ring.
    return isStopped ? .never : now - .microseconds(200)
  }

  private func look(at process: AgentProcess) {
    let live = LiveProcess(process.pid)
    guard live.isAlive else {
      process.end = (.now, false)
      return
    }
    guard let program = live.executable, !process.snapshot.code.isEmpty else { return }
    if process.snapshot.code.contains(where: { $0.path.withoutDeletedMark == program }) {
      if let status = Files.text(at: live.livePath + "/status"), live.executable == program {
        process.growth.note(status: status, isNew: true)
      }
      process.strangeLooks = 0
      return
    }
    // Paths differ under another root, so the ring's absence has to show it too.
    process.strangeLooks += 1
    guard process.strangeLooks % 16 == 0, Files.text(at: live.livePath + "/maps")?.contains("memfd:shark-heap") == false
    else { return }
    process.end = (.now, true)
  }

  func catchUp(to time: Nanoseconds) throws(Failure) {
    guard let converter = links?.converter else { return }
    var index = 0
    while index < processes.count {
      let process = processes[index]
      index += 1
      guard process.start <= time else { continue }
      if !exchange(&process.hasBegun, with: true) { begin(process, converter) }
      let isOver = process.end.map { $0.time <= time } ?? false
      if try process.read(upTo: time, isLast: isOver || isStopped) {
        nextDeadline = min(nextDeadline, process.ring.backlog > 4096 ? .zero : .now + .milliseconds(1))
      }
      guard isOver, let end = process.end else { continue }
      if end.isExec {
        converter.heap?.releaseAll(in: process.heap, at: end.time)
      } else {
        converter.tasks.end(process.pid, at: process.exitTime ?? end.time)
      }
      index -= 1
      settle(processes.remove(at: index))
    }
  }

  private func begin(_ process: AgentProcess, _ converter: Converter) {
    if converter.tasks.livePIDs.contains(process.pid) {
      converter.handle(.exec(TaskID(pid: process.pid, tid: process.pid), name: ""), at: process.start, source: nil)
      converter.tasks.code.forget(process.pid)
    } else {
      converter.tasks.adopt(process.snapshot, isNew: true)
    }
  }

  private func settle(_ process: AgentProcess) {
    untraced.settle(process.ownPID)
    process.growth.add(to: &past.counts, tracedPeak: process.heap.peakBytes)
    (past.lost, past.highWater) = (
      past.lost + process.lostCount, max(past.highWater, process.growth.highWater, process.heap.peakBytes)
    )
    let names = process.snapshot.code.map(\.path.baseName)
    if agents.count == 1,
      let own = names.first(where: { HeapTrace.allocatorsWithOperators.contains(where: $0.contains) })
    {
      warnings.insert(
        "\(process.snapshot.name) uses \(own), whose operator new bypasses malloc. To trace that too, put it in LD_PRELOAD before 'shark'."
      )
    }
    if !names.isEmpty && !names.contains(where: { $0.hasPrefix("libunwind.so") }) && process.exitTime != nil {
      let isMusl = names.contains { $0.contains("musl") } || !names.contains { $0.hasPrefix("ld-") }
      warnings.insert(
        isMusl
          ? "\(process.snapshot.name) uses musl, so its stacks have only one frame. Launch it directly, as root, for whole ones."
          : "Stacks have only one frame where libunwind.so.8 cannot be loaded. Install libunwind8.")
    }
  }

  func stop() -> Nanoseconds {
    isStopped = true
    // A process that has ended is seen to have done so before the recording did.
    _ = receive()
    for process in processes { process.ring.close() }
    return .now
  }

  func describe(in run: inout Run, origin: Nanoseconds) {
    let lost = processes.reduce(past.lost) { $0 + $1.lostCount }
    if lost > 0 { run.anomalies[.lostEvents] = lost }
  }

  func conclude(_ run: inout Run) -> Bool {
    let leftRunning = processes.count { $0.exitTime == nil && LiveProcess($0.pid).isAlive }
    for process in exchange(&processes, with: []) { settle(process) }
    // A descendant that never loaded the agent shows only in the peak that the kernel kept.
    var usage = rusage()
    getrusage(RUSAGE_CHILDREN.rawValue, &usage)
    if Int64(usage.ru_maxrss) << 10 > past.highWater * 3 / 2 + 16 << 20 {
      past.counts[Run.residentGrowth, default: 0] += Int64(usage.ru_maxrss) << 10 - past.highWater
    }
    if leftRunning > 0 && run.exitStatus != nil {
      warnings.insert(
        "The command left \(leftRunning.counting("process", "processes")) running, whose later allocations are not here. Attach with --pid."
      )
    }
    untraced.describe(in: &run)
    (run.eventCounts, run.warnings) = (past.counts, run.warnings + warnings.sorted())
    return true
  }

  func close() {
    for process in processes { process.ring.close() }
    socket.refuseMore()
  }
}
