import SharkCollector
import SharkModel

/// Holds the programs that traced processes ran against those whose agent called.
final class UntracedCode {
  /// By the process's own idea of its ID.
  private var started: [Int32: [String]] = [:]
  private var greetings: [Int32: Int] = [:]
  private var deepBound: Set<String> = []

  /// The text of a note is a process ID and a path.
  private static func parse(_ text: String) -> (pid: Int32, path: String) {
    let digits = text.prefix { $0 != " " }
    return (Int32(digits) ?? 0, String(text.dropFirst(digits.count + 1).prefix(4096)))
  }

  func expect(_ path: String, in pid: Int32) {
    started[pid, default: []].append(path)
    settle(pid)
  }

  func noteExec(_ text: String) { started[Self.parse(text).pid, default: []].append(Self.parse(text).path) }
  func noteFailedExec(_ text: String) { _ = started[Self.parse(text).pid]?.popLast() }
  func noteDeepBound(_ text: String) { if deepBound.count < 100 { deepBound.insert(Self.parse(text).path) } }
  func noteGreeting(from pid: Int32) { greetings[pid, default: 0] += 1 }

  /// Forgets a process whose programs have all called.
  func settle(_ pid: Int32) {
    if started[pid]?.count == greetings[pid] { (started[pid], greetings[pid]) = (nil, nil) }
  }

  func describe(in run: inout Run) {
    let programs = started.flatMap { pid, paths in paths.dropFirst(greetings[pid] ?? 0) }
    if programs.count + deepBound.count > 0 { run.anomalies[.untracedCode] = Int64(programs.count + deepBound.count) }
    run.warnings += Set(programs).sorted().map {
      "\($0) could not be traced: it is static, 32-bit, set-user-ID or in another network namespace, or LD_PRELOAD was taken from it. "
        + MemoryGrowth.advice
    }
    run.warnings += deepBound.sorted().map {
      "\($0) was loaded with RTLD_DEEPBIND, so its allocations are unseen, and what it frees shows as live. Attach with --pid to see them."
    }
  }
}
