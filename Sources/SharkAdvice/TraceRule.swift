import SharkAnalysis
import SharkModel

struct TraceRule: Sendable {
  let rule: Rule
  let find: @Sendable (TraceFacts, Rule) throws(Failure) -> [Finding]

  /// A program's start alone makes some hundreds of any of these.
  private static let flood: Int64 = 1000
  private static let transfers: Set = [
    "read", "write", "pread64", "pwrite64", "readv", "writev", "recvfrom", "sendto", "recvmsg", "sendmsg",
  ]
  /// On a path, these wait for the other end of a FIFO or a socket.
  private static let waitsForOthers: Set = ["open", "openat", "connect"]

  static let all = [
    TraceRule(rule: Rule("tiny-io", "Buffer it: read and write some kilobytes at a time.")) { trace, rule in
      guard let calls = trace[.syscalls], case let result = calls.profile.value(of: TraceFacts.notableResult) else {
        return []
      }
      return calls.eventsByName.filter { transfers.contains($0.name) }.compactMap { name, events in
        let moving = events.filter { result($0) ?? 0 > 0 }
        let tiny = Evidence(moving, of: calls.profile)
        let mean = share(moving.reduce(0) { $0 + (result($1) ?? 0) * calls.profile.count(of: [$1]) }, of: tiny.count)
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
      guard let calls = trace[.syscalls], case let result = calls.profile.value(of: TraceFacts.notableResult) else {
        return []
      }
      // A futex fails when it need not wait.
      return calls.eventsByName.filter { $0.name != "futex" }.compactMap { name, events in
        let count = calls.profile.count(of: events)
        let failures = events.filter { result($0) ?? 0 < 0 }
        let byResult: [Int64: Evidence] = Dictionary(grouping: failures) { result($0) ?? 0 }
          .mapValues { Evidence($0, of: calls.profile) }
        guard let (code, failed) = byResult.max(by: { $0.value.count < $1.value.count }),
          failed.count >= max(flood, count * 6 / 10), let error = SystemCall.errorName(code, of: name)
        else { return nil }
        return calls.finding(
          rule, failed, "\(failed.count.grouped) of \(count.grouped) calls of \(name) failed with \(error)")
      }
    },
    TraceRule(
      rule: Rule(
        "lock-contention",
        "Hold the lock for less of the work, split it, or give each thread its own data. In a system trace, '--view locks' shows who held it."
      )
    ) { trace, rule in
      guard let waits = trace[.waits] else { return [] }
      let lockWaits = Dictionary(grouping: trace.waitsOfWorkers(for: [.lock]), by: \.stack).filter { stack, _ in
        FutexUse(names: waits.path(from: stack).lazy.map { waits.function(of: waits.site(of: $0)).name }).isLock
      }.values.flatMap { $0 }
      let onLocks = Evidence(lockWaits, of: waits.profile)
      let threads = onLocks.threads.count
      return threads < 2 || onLocks.count < 20
        ? [] : [waits.finding(rule, onLocks, "\(threads) threads waited for a lock \(onLocks.count.grouped) times")]
    },
    TraceRule(
      rule: Rule("disk-wait", "Sync or read less often and in larger pieces, or on a thread that no one waits for.")
    ) { trace, rule in
      guard let waits = trace[.waits] else { return [] }
      let (call, file) = (waits.profile.text(.call), waits.profile.text(.file))
      // A wait on a pipe, a socket or a terminal may as well be for the next piece of work.
      let onDisk = trace.waitsOfWorkers(for: [.inputOutput]).filter { event in
        file(event).map { $0.hasPrefix("/") && !$0.hasPrefix("/dev/") } == true
          && call(event).map(waitsForOthers.contains) == false
      }
      return Dictionary(grouping: onDisk) { call($0) ?? "" }.map { name, events in
        let byFile = Dictionary(events.map { (file($0) ?? "", $0.weight) }, uniquingKeysWith: +)
        let others = byFile.count > 1 ? " and \((byFile.count - 1).counting("other file"))" : ""
        let evidence = Evidence(events, of: waits.profile)
        return waits.finding(
          rule, evidence,
          "Working threads had \(evidence.count.counting("wait")) in \(name) on \(byFile.heaviest?.key ?? "")\(others)")
      }
    },
    TraceRule(
      rule: Rule("short-runs", "Hand work over in batches, so that a thread does more each time that it wakes.")
    ) { trace, rule in
      guard let runs = trace[.running] else { return [] }
      let isShort = runs.profile.value(of: TraceFacts.isShortRun)
      let short = Evidence(runs.profile.events.filter { isShort($0) == 1 }, of: runs.profile)
      let count = runs.profile.count(of: runs.profile.events)
      guard short.count >= max(2 * flood, count / 2) else { return [] }
      return [runs.finding(rule, short, "\(short.count.grouped) of \(count.grouped) run intervals were under 50 µs")]
    },
    TraceRule(
      rule: Rule(
        "repeated-faults",
        "Keep the memory and reuse it. If malloc gives it back, raise M_TRIM_THRESHOLD and M_MMAP_THRESHOLD.")
    ) { trace, rule throws(Failure) in
      guard let faults = trace[.faults], case let count = faults.profile.count(of: faults.profile.events),
        count >= 2 * flood
      else { return [] }
      let (again, pages) = try repeatedFaults(in: faults.profile)
      guard again.count >= max(2 * flood, count / 2) else { return [] }
      return [
        faults.finding(
          rule, again,
          "\(again.count.grouped) faults were on \(pages.grouped) pages that had been faulted in before"
        )
      ]
    },
    TraceRule(rule: Rule("cpu-quota", "Raise the cgroup's cpu.max, or run no more threads than the quota has CPUs.")) {
      trace, rule in
      guard let waits = trace[.runnable],
        let events = waits.eventsByName.first(where: { $0.name == "throttled" })?.events
      else { return [] }
      let throttled = Evidence(events, of: waits.profile)
      return [
        waits.finding(rule, throttled, "\(throttled.count.counting("wait")) for a CPU came from the cgroup's quota")
      ]
    },
  ]

  /// A page is faulted twice in the ordinary way: when it is read, and when it is written.
  private static func repeatedFaults(in profile: Profile) throws(Failure) -> (faults: Evidence, pages: Int) {
    let ordinary: UInt8 = 2
    var again = Evidence(of: profile)
    var (pageNumbers, places) = (IndexMap(), IndexMap())
    var counts: [UInt8] = []
    try profile.stream().forEachBatch(of: ColumnChoice(details: [.address])) { batch in
      let address = batch.detail(.address)
      let processes = batch.values(of: .process)
      for event in batch.events {
        let page = pageNumbers.number(UInt64(bitPattern: (address(event) ?? 0) >> 12))
        let place = Int(places.number(IndexMap.key(UInt32(processes[Int(event.row)]), page)))
        if place == counts.count { counts.append(0) }
        counts[place] = min(counts[place], ordinary) + 1
        if counts[place] > ordinary { again.add(event, of: batch) }
      }
    }
    return (again, counts.count { $0 > ordinary })
  }
}
