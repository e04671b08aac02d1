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
  /// The flags that its config gave as the starting point of a report.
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
  package var anomalies: [Anomaly: Int64] = [:]
  /// What went wrong without ending the recording.
  package var warnings: [String] = []

  package init() {}
}

/// A stretch of a run in which a trigger found something, or the kernel dropped events.
package struct Mark: Equatable, Sendable {
  package var name: String
  package var detail: String
  package var start: Nanoseconds
  package var end: Nanoseconds
  /// The thread that it is about, if it is about one.
  package var tid: Int32?

  package init(name: String, detail: String, start: Nanoseconds, end: Nanoseconds, tid: Int32? = nil) {
    (self.name, self.detail, self.start, self.end, self.tid) = (name, detail, start, end, tid)
  }

  package func shifted(by offset: Nanoseconds) -> Mark {
    Mark(name: name, detail: detail, start: max(.zero, start + offset), end: max(.zero, end + offset), tid: tid)
  }
}

/// A kind of loss. It is open-ended, so that a reader can show the kinds that a later release counts.
package struct Anomaly: Hashable, Sendable {
  package let name: String

  package init(name: String) { self.name = name }

  /// Samples that the kernel dropped because a ring was full.
  package static let lostSamples = Anomaly(name: "lost samples")
  /// Events of a trace that the kernel dropped. The run's marks say where.
  package static let lostEvents = Anomaly(name: "lost events")
  package static let lostSignposts = Anomaly(name: "lost signposts")
  /// Processes that ended before their signposts could be read.
  package static let unreadSignpostRings = Anomaly(name: "processes with unread signposts")
  /// Threads and children that began during a malloc trace by uprobes, and ran for a moment before they had theirs.
  package static let lateProbes = Anomaly(name: "threads probed late")
  /// What a malloc trace's agent could not get into.
  package static let untracedCode = Anomaly(name: "untraced programs and libraries")
  /// Dropped records of mappings, forks and exits.
  package static let lostTaskRecords = Anomaly(name: "lost task records")
  /// Times that the kernel paused sampling because it took too long.
  package static let throttles = Anomaly(name: "throttles")
  package static let malformedRecords = Anomaly(name: "malformed records")
  /// Lines of an imported file that could not be read.
  package static let skippedLines = Anomaly(name: "skipped lines")
  /// Files that were cut short or damaged, of which this is a copy.
  package static let incompleteFiles = Anomaly(name: "incomplete files")
}

extension Run {
  /// Keys of `settings`: the format of another tool's file, and how its stacks were taken.
  package static let (importedFrom, callGraph) = ("imported-from", "call-graph")

  package var isImported: Bool { settings[Self.importedFrom] != nil }
  /// Only of what Shark unwound is it known whether a stack reaches its root.
  package var knowsRoots: Bool { !isImported || settings[Self.callGraph] == "dwarf" }
  package var knowsLosses: Bool { !isImported || settings[Self.callGraph] != nil }

  /// Whether its command died of a signal that says that it went wrong.
  package var hasCrashed: Bool { [4, 6, 7, 8, 11].contains((exitStatus ?? 0) - 128) }
}

extension [Anomaly: Int64] {
  /// The samples and events that the kernel dropped.
  package var lostCount: Int64 { (self[.lostSamples] ?? 0) + (self[.lostEvents] ?? 0) }
}
