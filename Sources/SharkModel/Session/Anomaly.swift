/// A kind of loss in a `Ledger`. It is open-ended, so that a reader can show the kinds that a later release counts.
package struct Anomaly: Hashable, Sendable {
  /// What a session lacks for it.
  package enum Harm: Sendable {
    /// Events, so that weights are too low.
    case events
    case signposts
    /// Names, callers or other details of events that are themselves counted.
    case details
  }

  package let name: String

  package init(name: String) { self.name = name }

  /// Samples that were dropped because a ring was full.
  package static let lostSamples = Anomaly(name: "lost samples")
  /// Periods in which the timer could not fire, which newer kernels count as lost samples. The CPU was still taking the
  /// last sample, or a virtual machine's host had it, so the program did no work that is missing.
  package static let skippedPeriods = Anomaly(name: "skipped timer periods")
  /// Events of a trace that were dropped.
  package static let lostEvents = Anomaly(name: "lost events")
  /// Times that a ring was full, where the kernel has given no count of what it dropped.
  package static let fullRings = Anomaly(name: "full rings")
  package static let lostSignposts = Anomaly(name: "lost signposts")
  /// Processes that ended before their signposts could be read.
  package static let unreadSignpostRings = Anomaly(name: "processes with unread signposts")
  /// Under the ptrace sampler, processes whose `shark.h` is too old to reach it.
  package static let oldHeaders = Anomaly(name: "processes with an old shark.h")
  /// Threads and children that began during a malloc trace by uprobes, and ran for a moment before they had theirs.
  package static let lateProbes = Anomaly(name: "threads probed late")
  /// What an agent or a probe could not get into.
  package static let untracedCode = Anomaly(name: "untraced programs and libraries")
  /// Runs that were paused from start to end.
  package static let missingRegions = Anomaly(name: "runs with no region")
  /// Threads and processes of the target that no source could watch.
  package static let unfollowedTasks = Anomaly(name: "tasks not followed")
  /// System calls of the target that a stop of the ptrace sampler changed, and that could not be put right.
  package static let disturbedCalls = Anomaly(name: "disturbed system calls")
  /// Dropped records of mappings, forks and exits.
  package static let lostTaskRecords = Anomaly(name: "lost task records")
  /// Dropped records of the CPU time of threads that ended.
  package static let lostThreadTimes = Anomaly(name: "lost thread times")
  /// Readings of a counter that failed.
  package static let unreadCounters = Anomaly(name: "failed counter readings")
  /// Mapped files that could not be read while they were what ran.
  package static let unreadImages = Anomaly(name: "unread images")
  /// Times that the kernel paused sampling because it took too long.
  package static let throttles = Anomaly(name: "throttles")
  package static let malformedRecords = Anomaly(name: "malformed records")
  package static let unwalkedStacks = Anomaly(name: "samples that the JVM could not walk")
  /// Lines of an imported file that could not be read.
  package static let skippedLines = Anomaly(name: "skipped lines")
  /// Files that were cut short or damaged, of which this is a copy.
  package static let incompleteFiles = Anomaly(name: "incomplete files")

  /// A kind that this release does not know is taken for the worst.
  package var harm: Harm {
    switch self {
    case .lostSignposts, .unreadSignpostRings, .oldHeaders: .signposts
    case .skippedPeriods, .lostThreadTimes, .unreadImages, .unwalkedStacks, .disturbedCalls: .details
    default: .events
    }
  }

  /// Whether it goes on costing events after the moment at which it was counted.
  var isLasting: Bool { self == .untracedCode || self == .unfollowedTasks || self == .unreadImages }

  /// What follows from it, for the user; nil where its name or its causes say enough.
  package var effect: String? {
    switch self {
    case .fullRings: "the recorder fell behind, and the kernel has not said how much it dropped"
    case .skippedPeriods:
      "the kernel was still copying the last sample's stack, or a virtual machine was paused. If they are many, choose a longer --interval or fewer --stack-bytes"
    case .throttles:
      "the kernel paused sampling and counting, so choose a longer --period for an event, or --interval for the timer"
    case .lostTaskRecords: "short processes may lack names or stacks"
    case .lostThreadTimes: "the CPU time of some threads is unknown"
    case .unreadImages: "these are binaries that could not be opened"
    case .unreadCounters: "their counts are too low"
    case .lostSignposts: "they came faster than they could be read, or before the recorder had found their ring"
    case .unreadSignpostRings: "they ended too soon, or belong to another user"
    case .lateProbes: "their first allocations and releases may be missing"
    case .skippedLines: "they could not be imported"
    default: nil
    }
  }
}
