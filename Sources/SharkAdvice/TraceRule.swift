import SharkAnalysis
import SharkModel

/// The series of a trace, in one scope.
struct TraceFacts {
  /// The CPU time of all threads, or the length of the recording where that is more.
  let base: Int64
  private var series: [TraceSeries: Stacks] = [:]

  /// Nil unless the profile is of a trace.
  init?(_ profile: Profile) throws(Failure) {
    guard let running = try profile.of(.running) else { return nil }
    let scope = profile.query.scope
    let length = profile.session.runs.reduce(0) {
      $0 + max(0, (min($1.duration ?? .zero, scope.to ?? .never) - (scope.from ?? .zero)).count)
        / Int64(profile.session.runs.count)
    }
    base = max(running.total, length)
    for kind in [TraceSeries.running, .syscalls, .faults, .waits, .runnable] {
      if let part = try profile.of(kind) { series[kind] = try Stacks(part) }
    }
  }

  subscript(kind: TraceSeries) -> Stacks? { series[kind] }
}

extension Stacks {
  /// It is placed where most of those events that have a stack come from.
  fileprivate func finding(_ rule: Rule, _ events: [Profile.Event], _ evidence: String) -> Finding {
    var (byStack, bySite) = ([StackID: Int64](), [FrameID: Int64]())
    for event in events { byStack[event.stack, default: 0] += 1 }
    for (stack, count) in byStack where site(of: stack).frame.exists {
      bySite[ownSite(from: stack) ?? profile.tree[stack].label, default: 0] += count
    }
    let time = events.reduce(0) { $0 + $1.weight }
    let isShared = events.contains { profile.thread(of: $0) != profile.thread(of: events[0]) }
    return Finding(
      rule: rule, site: bySite.heaviest.map { profile.sites[$0.key] }, weight: time,
      evidence: "\(evidence), and took \(Nanoseconds(time))\(isShared ? ", summed over the threads" : "").")
  }

  fileprivate var eventsByName: [(name: String, events: [Profile.Event])] {
    Dictionary(grouping: profile.events, by: profile.detail(.name)).compactMap { key, events in
      key.flatMap(profile.session.text).map { ($0, events) }
    }
  }
}

struct TraceRule: Sendable {
  let rule: Rule
  let find: @Sendable (TraceFacts, Rule) -> [Finding]

  /// A program's start alone makes some hundreds of any of these.
  private static let flood = 1000
  private static let transfers: Set = [
    "read", "write", "pread64", "pwrite64", "readv", "writev", "recvfrom", "sendto", "recvmsg", "sendmsg",
  ]

  static let all = [
    TraceRule(rule: Rule("tiny-io", "Buffer it: read and write some kilobytes at a time.")) { trace, rule in
      guard let calls = trace[.syscalls], case let result = calls.profile.detail(.result) else { return [] }
      let waited = calls.profile.weight(.waitTime)
      return calls.eventsByName.filter { transfers.contains($0.name) }.compactMap { name, events in
        // One that waited got all that there was.
        let tiny = events.filter { (1...64).contains(result($0) ?? 0) && waited($0) == 0 }
        let mean = share(tiny.reduce(0) { $0 + (result($1) ?? 0) }, of: tiny.count)
        return tiny.count < flood
          ? nil
          : calls.finding(
            rule, tiny,
            "\(tiny.count.grouped) calls of \(name) moved \(mean.readable) \(mean == 1 ? "byte" : "bytes") each, on average"
          )
      }
    },
    TraceRule(
      rule: Rule(
        "failing-call",
        "Remember the answer, or wait for a change with poll or inotify, and do not ask again and again.")
    ) { trace, rule in
      guard let calls = trace[.syscalls], case let result = calls.profile.detail(.result) else { return [] }
      // A futex fails when it need not wait.
      return calls.eventsByName.filter { $0.events.count >= flood && $0.name != "futex" }.compactMap { name, events in
        let byResult = Dictionary(grouping: events.filter { result($0) ?? 0 < 0 }) { result($0) ?? 0 }
        guard let (code, failed) = byResult.max(by: { $0.value.count < $1.value.count }),
          failed.count >= max(flood, events.count * 6 / 10),
          let error = SystemCall.errorName(code, of: name)
        else { return nil }
        return calls.finding(
          rule, failed, "\(failed.count.grouped) of \(events.count.grouped) calls of \(name) failed with \(error)")
      }
    },
    TraceRule(
      rule: Rule(
        "lock-contention",
        "Hold the lock for less of the work, split it, or give each thread its own data. In a trace by root, '--view waits' shows who released it."
      )
    ) { trace, rule in
      guard let waits = trace[.waits],
        let events = waits.eventsByName.first(where: { $0.name == WaitCause.lock.rawValue })?.events
      else { return [] }
      // A wait on a condition is for work, and not for a turn.
      let onLocks = Dictionary(grouping: events, by: \.stack).filter { stack, _ in
        let names = waits.path(from: stack).prefix(8).map { waits.function(of: waits.site(of: $0)).name.lowercased() }
        return names.contains { $0.contains("mutex") || $0.contains("rwlock") }
          && !names.contains { $0.contains("cond") }
      }.values.flatMap { $0 }
      let threads = Set(onLocks.map(waits.profile.thread)).count
      return threads < 2 || onLocks.count < 20
        ? [] : [waits.finding(rule, onLocks, "\(threads) threads waited for a lock \(onLocks.count.grouped) times")]
    },
    TraceRule(
      rule: Rule("short-runs", "Hand work over in batches, so that a thread does more each time that it wakes.")
    ) { trace, rule in
      guard let runs = trace[.running] else { return [] }
      let short = runs.profile.events.filter { $0.weight < 50_000 }
      guard short.count >= max(2 * flood, runs.profile.events.count / 2) else { return [] }
      return [
        runs.finding(
          rule, short, "\(short.count.grouped) of \(runs.profile.events.count.grouped) run intervals were under 50 µs")
      ]
    },
    TraceRule(
      rule: Rule(
        "repeated-faults",
        "Keep the memory and reuse it. If malloc gives it back, raise M_TRIM_THRESHOLD and M_MMAP_THRESHOLD.")
    ) { trace, rule in
      guard let faults = trace[.faults], case let address = faults.profile.detail(.address) else { return [] }
      var counts: [[Int64]: Int] = [:]
      // A page is faulted twice in the ordinary way: when it is read, and when it is written.
      let again = faults.profile.events.filter { event in
        let page = [
          Int64(faults.profile.session.threads[faults.profile.thread(of: event)].process.index),
          (address(event) ?? 0) >> 12,
        ]
        counts[page, default: 0] += 1
        return counts[page] ?? 0 > 2
      }
      guard again.count >= max(2 * flood, faults.profile.events.count / 2) else { return [] }
      return [
        faults.finding(
          rule, again,
          "\(again.count.grouped) faults were on \(counts.count { $1 > 2 }.grouped) pages that had been faulted in before"
        )
      ]
    },
    TraceRule(rule: Rule("cpu-quota", "Raise the cgroup's cpu.max, or run no more threads than the quota has CPUs.")) {
      trace, rule in
      guard let waits = trace[.runnable],
        let events = waits.eventsByName.first(where: { $0.name == "throttled" })?.events
      else { return [] }
      return [waits.finding(rule, events, "\(events.count.counting("wait")) for a CPU came from the cgroup's quota")]
    },
  ]
}
