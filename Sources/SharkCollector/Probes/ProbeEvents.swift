import Glibc
import SharkModel
import SharkPerf
import SharkSystem

/// The perf events of `--probe`, and their rings.
final class ProbeEvents {
  private(set) var rings: [RingSet.Ring] = []
  /// What could not be followed.
  private(set) var ledger = Ledger()
  private let kinds: [EventAttributes]
  private let timer: Timer
  private let uprobes: EventAttributes?
  private var byIdentifier = IndexMap()
  private var events: [PerfEvent] = []
  private var others: [PerfEvent] = []
  private var anchors: [Int32: PerfEvent] = [:]
  /// Set while the events wait for an `exec` to switch them on.
  private var isArmed = false

  private static let largestRing = 16 << 20
  private static let smallestRing = 1 << 20
  private static let ringBudget = 128 << 20
  /// A thread that starts meanwhile is found in the next round, or inherits its events.
  private static let attachRounds = 8

  /// A record's kind is the place of its tracepoint in the list.
  init(_ tracepoints: [Tracepoint], uprobes: Tracepoint?, on scope: TargetScope, fromExec: Bool) throws(Failure) {
    let timer = try Timer(period: .milliseconds(1))
    self.timer = timer
    self.uprobes = uprobes.map { .tracepoint($0.identifier) }
    kinds = tracepoints.enumerated().map { index, tracepoint in
      let plain = EventAttributes.tracepoint(tracepoint.identifier).traced(period: 1)
      let counted = timer.countsLosses ? plain.countingLosses : plain
      return index == 0 ? counted.trackingLives : counted
    }
    let cpus = Machine.onlineCPUs
    var size = Self.largestRing
    while size * cpus.count > Self.ringBudget && size > Self.smallestRing { size /= 2 }
    do throws(SystemError) {
      for cpu in cpus {
        let buffer = try RingBuffer(cpu: cpu, size: size, watermark: size / 16)
        rings.append(RingSet.Ring(kind: .probes, cpu: Int32(cpu), layout: kinds[0].layout, buffer: buffer))
      }
      switch scope {
      case .command(let pid, _): try watch(.thread(pid), fromExec: fromExec)
      case .processes(let pids): try attach(to: pids)
      case .machine(let cgroup): try watch(cgroup.map { .cgroup($0.folder) } ?? .everything)
      }
    } catch { throw Refusal.probes(error) }
  }

  func kind(of record: PerfRecord) -> Int? { byIdentifier[record.eventID].map(Int.init) }

  private func attach(to roots: [Int32]) throws(SystemError) {
    var tried: Set<Int32> = []
    for _ in 0..<Self.attachRounds {
      let new = LiveProcess.families(of: roots).flatMap(\.threads).filter { tried.insert($0).inserted }
      if new.isEmpty { break }
      for tid in new {
        do { try watch(.thread(tid)) } catch { if error.code != ESRCH && LiveProcess(tid).isAlive { throw error } }
      }
    }
  }

  private func watch(_ subject: PerfEvent.Subject, fromExec: Bool = false) throws(SystemError) {
    var isThread = false
    if case .thread = subject { isThread = true }
    for ring in rings {
      for (index, kind) in kinds.enumerated() {
        let event = try PerfEvent(
          kind.disabled(inherited: isThread, untilExec: fromExec), on: subject, cpu: Int(ring.cpu))
        try event.write(to: ring.buffer)
        _ = byIdentifier.insert(try event.identifier(), orUse: UInt32(index))
        events.append(event)
      }
    }
    isArmed = fromExec
    guard isThread else { return }
    // The kernel swaps the events of related tasks at a switch, but a uprobe stays only in the process that its event was
    // made for. Either of these stops the swapping: the first for all descendants, and the second for this thread.
    let isBound = timer.attributes.isBoundToItsTask
    let guardian = isBound ? EventAttributes.cpuTime.boundToItsTask : .cpuTime
    others.append(try PerfEvent(guardian.disabled(inherited: isBound), on: subject, cpu: nil))
  }

  /// Before Linux 6.12, a new process needs an event of its own to keep its uprobes once a sibling has ended.
  func noteFork(of pid: Int32) {
    guard let uprobes, !timer.attributes.isBoundToItsTask, !others.isEmpty else { return }
    do { anchors[pid] = try PerfEvent(uprobes.disabled(inherited: false), on: .thread(pid), cpu: nil) } catch {
      guard error.code != ESRCH else { return }
      ledger.add(1, of: .unreadSignpostRings, because: "A new process may have lost its probes: \(error).")
    }
  }

  func noteEnd(of pid: Int32) { anchors[pid] = nil }

  func setOn(_ isOn: Bool) throws(Failure) {
    if exchange(&isArmed, with: false) && isOn { return }
    try attempt("switch the probes \(isOn ? "on" : "off")") { () throws(SystemError) in
      for event in events { try isOn ? event.enable() : event.disable() }
    }
  }

  /// By the kernel's own count, which it keeps from Linux 6.0.
  func lostCount() throws(Failure) -> Int64 {
    try attempt("read the kernel's counts") { () throws(SystemError) in
      var count: Int64 = 0
      for event in events { count += try event.read().lost }
      return count
    }
  }

  func close() {
    events = []
    others = []
    anchors = [:]
  }
}
