/// One recording or import. Its times count from an origin of its own.
package struct Run: Equatable, Sendable {
  package var host = HostID.absent
  /// What was recorded, in words: a command line, a process, or an imported file.
  package var subject = ""
  /// The command that was launched, if one was.
  package var command: [String] = []
  package var configName = ""
  /// The settings in force, by config key.
  package var settings: [String: String] = [:]
  /// The view and the query that its config gave as the starting point of a report, as JSON.
  package var reportQuery = ""
  /// The same as flags, for people and for older releases, whose files have only these.
  package var reportDefaults: [String] = []
  package var sharkVersion = ""
  /// The origin, as a time since 1970.
  package var date: Nanoseconds?
  package var duration: Nanoseconds?
  /// The CPU time that the kernel accounted to the target while sampling was on.
  package var cpuTime: Nanoseconds?
  /// The part of `cpuTime` that was spent in the kernel.
  package var systemTime: Nanoseconds?
  /// How often each sampled event occurred, by the kernel's own count.
  package var eventCounts: [String: Int64] = [:]
  /// Whether the recorder was not allowed to sample the kernel.
  package var excludesKernel = false
  package var exitStatus: Int?
  /// Of a launched command that ran to its end: how long it took, and the most memory that one of its processes held.
  package var wallTime: Nanoseconds?
  package var peakMemory: Int64?
  /// The label of a region or a snapshot.
  package var label = ""
  package var marks: [Mark] = []
  package var ledger = Ledger()
  /// What else the user should hear, beside the causes in the ledger.
  package var warnings: [String] = []

  package init() {}

  package var allWarnings: [String] { ledger.allCauses + warnings }
}

/// A stretch of a run in which a trigger found something, or the kernel dropped events.
package struct Mark: Equatable, Sendable {
  package var name: String
  package var detail: String
  package var start: Nanoseconds
  package var end: Nanoseconds
  /// The thread that it is about, if it is about one.
  package var tid: Int32?

  /// The name of a stretch in which a ring had no room for the kernel's records.
  package static let gapName = "gap"
  package static let stallName = "stall"

  package init(name: String, detail: String, start: Nanoseconds, end: Nanoseconds, tid: Int32? = nil) {
    self.name = name
    self.detail = detail
    self.start = start
    self.end = end
    self.tid = tid
  }

  package func shifted(by offset: Nanoseconds) -> Mark {
    Mark(name: name, detail: detail, start: max(.zero, start + offset), end: max(.zero, end + offset), tid: tid)
  }
}

extension Run {
  /// Keys of `settings`: the format of another tool's file, and how its stacks were taken.
  package static let (importedFrom, callGraph) = ("imported-from", "call-graph")
  package static let callgrindFormat = "callgrind"

  package var isFromCallgrind: Bool { settings[Self.importedFrom] == Self.callgrindFormat }

  package static let countInstructions = "count-instructions"
  /// Set where a trace saw the wakers outside its target too.
  package static let allWakeUpsKey = "all-wake-ups"
  /// How a system trace named files: `bpf` or `proc`.
  package static let fileNamesKey = "file-names"
  package static let longestStallKey = "longest-stall"

  /// The stall that it was saved for. Release 1.0.0 marked only the start of one, and has no such setting.
  package var stall: Mark? { settings[Self.longestStallKey] == nil ? nil : marks.first { $0.name == Mark.stallName } }
  package var countsInstructions: Bool { settings[Self.countInstructions] != nil }
  package var isImported: Bool { settings[Self.importedFrom] != nil }
  /// Only of what Shark unwound is it known whether a stack reaches its root.
  package var knowsRoots: Bool { !isImported || settings[Self.callGraph] == "dwarf" }
  package var knowsLosses: Bool { !isImported || settings[Self.callGraph] != nil }

  /// The kernel counts a loss only after the gap, which may be after a snapshot or a region has ended. So once a run's
  /// edges are settled, any gap between them that has no count still goes into the ledger.
  package mutating func enterGapsInLedger() {
    marks.removeAll { $0.name == Mark.gapName && $0.start > duration ?? .never }
    guard ledger.lostCount + ledger[.lostTaskRecords] == 0 else { return }
    ledger.raise(.fullRings, to: Int64(marks.count { $0.name == Mark.gapName }))
  }

  /// Whether its command died of a signal that says that it went wrong.
  package var hasCrashed: Bool { [4, 6, 7, 8, 11].contains((exitStatus ?? 0) - 128) }
}
