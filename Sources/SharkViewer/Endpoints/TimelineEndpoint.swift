import SharkAnalysis
import SharkModel
import SharkReport

struct TimelineRequest: Decodable, Paged, Drawn, Timed {
  let offset: Int?
  let count: Int?
  let width: Int?
  let from: Int64?
  let to: Int64?
  /// A TID whose lane is asked for.
  let thread: Int?
  /// What the colour of a run interval shows: `cpu`, `reason`, or else its state.
  let color: String?
}

/// A trace's series, each by thread and in time order.
struct TraceTiers {
  /// Later parts are drawn over earlier ones.
  let parts: [TrackSource]
  /// Those that ran most come first.
  let threads: [ThreadID]
  let waitLabels: WaitLabels?

  init(_ profile: Profile) throws(Failure) {
    let kinds: [TraceSeries] = [.waits, .runnable, .running, .syscalls, .faults, .interrupts, .wakeups, .signposts]
    let parts = try profile.profiles(of: kinds).map(TrackSource.init)
    let running = parts.first { $0.kind == .running }
    self.parts = parts
    waitLabels = try parts.first { $0.kind == .waits }.map { waits throws(Failure) in try WaitLabels(waits.profile) }
    threads = Set(parts.flatMap(\.weights.keys)).filter { profile.session.threads[$0].tid != 0 }
      .sorted { (running?.length(of: $1) ?? 0, $0) < (running?.length(of: $0) ?? 0, $1) }
  }
}

extension TrackSource {
  fileprivate var kind: TraceSeries { profile.series.traceKind ?? .threadStates }
  /// The three states share one.
  var tier: String { kind.state == nil ? kind.rawValue : "states" }
}

extension Workbench {
  func traceAnalysis(of subject: Subject) throws(Failure) -> Analysis {
    try analysis(of: subject.suiting(.timeline).timeless)
  }

  func tiers(of analysis: Analysis) throws(Failure) -> TraceTiers {
    let tiers = if let known = analysis.timeline { known } else { try TraceTiers(analysis.profile) }
    analysis.timeline = tiers
    return tiers
  }

  /// The marks of some threads. Events that share a column are one mark.
  func timeline(_ request: Request<TimelineRequest>) throws(Failure) -> Value {
    let analysis = try traceAnalysis(of: request.subject)
    let (tiers, session, columns) = (try tiers(of: analysis), analysis.profile.session, request.columns)
    let laneOfTID = Dictionary(
      tiers.threads.enumerated().compactMap { lane, id in session.threads[id].tid.map { (Int64($0), lane) } }
    ) { first, _ in first }
    var texts = Interner<String>()
    func marks(of track: Track, kind: TraceSeries) -> Value {
      var (marks, rest) = ([Value](), track.indices(in: columns.times))
      let spans = track.spans
      while let first = rest.first {
        var last = track.lastInColumn(of: rest, among: columns)
        if last > first && spans[last].end - spans[last].start > Int64(columns.length) { last -= 1 }
        rest = (last + 1)..<rest.upperBound
        let shown = spans[(first + last) / 2]
        let start = spans[first].start
        let end = spans[first...last].suffix(8).map(\.end).max() ?? 0
        let name = shown.name < 0 ? "unknown" : session.texts[Int(shown.name)]
        var key = kind.state?.rawValue ?? kind.noun
        if request.color == "cpu" && kind == .running { key = shown.cpu < 0 ? "unknown CPU" : "CPU \(shown.cpu)" }
        if request.color == "reason" && kind == .running { key = "until: " + name }
        let fill = min(1, Double(track.length(of: first..<last + 1)) / max(columns.length, Double(end - start)))
        let isSingle = first == last && shown.isSingle
        let purpose = isSingle && kind == .waits ? tiers.waitLabels?.label(of: shown) : nil
        let label = purpose.map { "\($0) · \(name)" } ?? name
        marks += [
          .integer(start), .integer(max(end, spans[first].end)), Value(Int(max(0, fill) * 100)),
          Value(texts.intern(key.printable).index), Value(isSingle ? texts.intern(label.printable).index : -1),
          Value(isSingle ? laneOfTID[Int64(shown.wokenTID)] ?? -1 : -1),
        ]
      }
      return .list(marks)
    }
    let shown = Array(tiers.threads[request.window.prefix(100).clamped(to: tiers.threads.indices)])
    let tracks = try tiers.parts.map { part throws(Failure) in try part.tracks(of: shown, in: columns) }
    let lanes = shown.enumerated().map { lane, thread -> Value in
      [
        "thread": Value(thread.index), "title": .text(session.caption(of: thread).printable),
        "parts": .list(
          zip(tiers.parts, tracks).map { ["tier": .text($0.tier), "marks": marks(of: $1[lane], kind: $0.kind)] }),
      ]
    }
    return [
      "count": Value(tiers.threads.count), "lanes": .list(lanes), "texts": Value(texts.values),
      "tiers": Value(tiers.parts.filter { !$0.weights.isEmpty }.map(\.tier)),
      "found": Value(request.thread.flatMap { laneOfTID[Int64($0)] }),
    ]
  }
}
