import SharkBinary
import SharkModel

/// The lists that one process keeps of the code that it makes: a jitdump, a perf map, or both.
///
/// Address spaces take it to the threads that unwind, which never look into it. Only the thread that interns does.
package final class JITProcess: @unchecked Sendable {
  let shared: JITCatalog.Shared
  let map: PerfMap?
  let mapTimeline: CodeTimeline?
  private(set) var dump: JITDump?
  private(set) var dumpTimeline: CodeTimeline?
  /// What to tell the user if the process turns out to have samples in JIT code.
  var warning: String?
  /// Called before its first such sample.
  var prepare: ((JITProcess) -> Void)?
  var hasEnded = false

  init(home: JITHome?, shared: JITCatalog.Shared) {
    self.shared = shared
    map = home.map(PerfMap.init)
    mapTimeline = map.map { CodeTimeline($0, clock: shared.clock) }
  }

  /// Grows whenever a verdict may have changed.
  var version: Int { (mapTimeline?.version ?? 0) + (dumpTimeline?.version ?? 0) }

  /// A process has one dump. Any other is of an earlier stretch, or of a second runtime.
  func use(_ dump: JITDump) {
    guard self.dump == nil else { return }
    self.dump = dump
    dumpTimeline = CodeTimeline(dump, clock: shared.clock)
  }

  /// Brings both lists up to the time of the event that is being handled. Returns what the dump has told too late.
  func advance(looksAgain: Bool = false) -> [CodeTimeline.LateChange] {
    prepare.take()?(self)
    _ = mapTimeline?.advance(to: shared.now, looksAgain: looksAgain)
    return dumpTimeline?.advance(to: shared.now, looksAgain: looksAgain) ?? []
  }

  var warnings: [String] { [warning, dumpTimeline?.refusal, mapTimeline?.refusal].compactMap { $0 } }
}
