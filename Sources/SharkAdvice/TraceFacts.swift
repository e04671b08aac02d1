import SharkAnalysis
import SharkModel

/// The series of a trace, in one scope.
struct TraceFacts {
  /// The CPU time of all threads, or the length of the recording where that is more.
  let base: Int64
  private var series: [TraceSeries: Stacks] = [:]
  private var workingThreads: Set<ThreadID> = []

  /// A thread works if it has this part of the CPU time, or of the run intervals, of the one that has most.
  private static let leastShareOfWork = 0.02

  /// The result of a system call that failed, or that moved a few bytes without waiting; unknown for any other. One that
  /// waited got all that there was.
  static let notableResult = EventKey("notable result", reading: ColumnChoice(weights: [.waitTime], details: [.result]))
  {
    series, session in
    zip(EventKey.detail(.result).values(series, session), EventKey.weight(.waitTime).values(series, session)).map {
      (-SystemCall.largestError..<0).contains($0) || ((1...64).contains($0) && $1 == 0) ? $0 : .unknown
    }
  }

  static let isShortRun = EventKey.weight(.time).map(as: "is short run") { $0 < 50_000 ? 1 : 0 }

  /// What the rules tell events apart by, beside their stacks and threads.
  private static let keys: KeyValuePairs<TraceSeries, [EventKey]> = [
    .running: [isShortRun], .syscalls: [.detail(.name), notableResult], .faults: [],
    .waits: [.detail(.name), .detail(.call), .detail(.file)],
    .runnable: [.detail(.name)],
  ]

  /// Nil unless the profile is of a trace.
  init?(_ profile: Profile) throws(Failure) {
    guard profile.session[.running] != nil else { return nil }
    for (kind, keys) in Self.keys {
      if let part = try profile.of(kind, needs: Needs(by: [.thread] + keys)) { series[kind] = try Stacks(part) }
    }
    let scope = profile.query.scope
    let length = profile.session.runs.reduce(0) {
      $0 + max(0, (min($1.duration ?? .zero, scope.to ?? .never) - (scope.from ?? .zero)).count)
        / Int64(profile.session.runs.count)
    }
    base = max(series[.running]?.profile.total ?? 0, length)
    guard let runs = series[.running]?.profile else { return }
    let byThread = Dictionary(grouping: runs.events, by: runs.thread).filter { runs.session.threads[$0.key].tid != 0 }
    for amounts in [byThread.mapValues { $0.reduce(0) { $0 + $1.weight } }, byThread.mapValues(runs.count)] {
      let most = amounts.values.max() ?? 0
      workingThreads.formUnion(amounts.filter { share($0.value, of: most) >= Self.leastShareOfWork }.keys)
    }
  }

  /// The waits with one of these causes, without those of idle daemons: no one waits for them in turn.
  func waitsOfWorkers(for causes: [WaitCause]) -> [Profile.Event] {
    guard let waits = series[.waits] else { return [] }
    return waits.eventsByName.filter { causes.map(\.rawValue).contains($0.name) }.flatMap(\.events).filter {
      workingThreads.contains(waits.profile.thread(of: $0))
    }
  }

  subscript(kind: TraceSeries) -> Stacks? { series[kind] }
}

/// The events that a finding is about.
struct Evidence {
  private(set) var count: Int64 = 0
  private(set) var threads: Set<ThreadID> = []
  fileprivate var countByStack: [StackID: Int64] = [:]
  fileprivate var time: Int64 = 0

  init(_ events: [Profile.Event] = [], of profile: Profile) {
    for event in events { add(event, of: profile) }
  }

  mutating func add(_ event: Profile.Event, of profile: Profile) {
    let added = profile.count(of: CollectionOfOne(event))
    count += added
    countByStack[event.stack, default: 0] += added
    time += event.weight
    threads.insert(profile.thread(of: event))
  }
}

extension Stacks {
  /// It is placed where most of those events that have a stack come from.
  func finding(_ rule: Rule, _ evidence: Evidence, _ text: String) -> Finding {
    var bySite: [FrameID: Int64] = [:]
    for (stack, count) in evidence.countByStack where site(of: stack).frame.exists {
      bySite[ownSite(from: stack) ?? profile.tree[stack].label, default: 0] += count
    }
    let summing = evidence.threads.count > 1 ? ", summed over the threads" : ""
    return Finding(
      rule: rule, site: bySite.heaviest.map { profile.sites[$0.key] }, weight: evidence.time,
      evidence: "\(text), and took \(Nanoseconds(evidence.time))\(summing).")
  }

  var eventsByName: [(name: String, events: [Profile.Event])] {
    Dictionary(grouping: profile.events, by: profile.detail(.name)).compactMap { key, events in
      key.flatMap(profile.session.text).map { ($0, events) }
    }
  }
}
