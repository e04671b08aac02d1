import SharkAnalysis
import SharkModel
import SharkReport

/// A trace's series, each by thread and in time order.
struct TraceTiers {
  /// The three states share a tier, and later parts are drawn over earlier ones.
  let parts: [(tier: String, describer: EventDescriber, tracks: [Track])]
  /// Those that ran most come first.
  let threads: [ThreadID]

  init(_ profile: Profile) throws(Failure) {
    let parts = try EventDescriber.all(
      [.waits, .runnable, .running, .syscalls, .faults, .interrupts, .wakeups, .signposts], like: profile
    ).map {
      (tier: $0.kind.state == nil ? $0.kind.rawValue : "states", describer: $0, tracks: $0.profile.tracks)
    }
    let running = parts.first { $0.describer.kind == .running }?.tracks.map { $0.length(of: $0.events.indices) }
    self.parts = parts
    threads = profile.session.threads.ids.filter { id in
      profile.session.threads[id].tid != 0 && parts.contains { !$0.tracks[id.index].events.isEmpty }
    }
    .sorted { (running?[$1.index] ?? 0, $0) < (running?[$0.index] ?? 0, $1) }
  }
}

extension Workbench {
  func traceAnalysis(_ question: Question) throws(Failure) -> Analysis {
    try timelessAnalysis(question.suiting(try View.named("timeline")))
  }

  func tiers(of analysis: Analysis) throws(Failure) -> TraceTiers {
    let tiers = if let known = analysis.timeline { known } else { try TraceTiers(analysis.profile) }
    analysis.timeline = tiers
    return tiers
  }

  /// The marks of some threads. Events that share a column are one mark. `thread` is a TID whose lane is asked for.
  func timeline(_ question: Question) throws(Failure) -> Value {
    let analysis = try traceAnalysis(question)
    let (tiers, session, columns) = (
      try tiers(of: analysis), analysis.profile.session, Columns(times: question.times, count: question.pixels)
    )
    let laneOfTID = Dictionary(
      tiers.threads.enumerated().compactMap { lane, id in session.threads[id].tid.map { (Int64($0), lane) } }
    ) { first, _ in first }
    var texts = Interner<String>()
    func marks(of track: Track, _ describer: EventDescriber) -> Value {
      var (marks, rest) = ([Value](), track.indices(from: columns.times.lowerBound, to: columns.times.upperBound))
      let state = describer.kind.state
      while let first = rest.first {
        let edge = columns.start(of: columns.index(of: track.starts[first]) + 1)
        var last = max(first, track.starts[rest].partitionPoint { $0 >= edge } - 1)
        if last > first && track.ends[last] - track.starts[last] > Int64(columns.length) { last -= 1 }
        rest = (last + 1)..<rest.upperBound
        let (event, end) = (track.events[(first + last) / 2], track.ends[first...last].suffix(8).max() ?? 0)
        let name = describer.name(event) ?? "unknown"
        var key = state?.rawValue ?? describer.kind.noun
        if question.color == "cpu" && state == .running {
          key = describer.profile.cpu(of: event).map { "CPU \($0)" } ?? "unknown CPU"
        }
        if question.color == "reason" && state == .running { key = "until: " + name }
        let fill = min(
          1, Double(track.length(of: first..<last + 1)) / max(columns.length, Double(end - track.starts[first])))
        marks += [
          .integer(track.starts[first]), .integer(max(end, track.ends[first])), Value(Int(max(0, fill) * 100)),
          Value(texts.intern(key.printable).index),
          Value(first == last ? texts.intern(name.printable).index : -1),
          Value(first == last ? describer.number(.wokenTID, of: event).flatMap { laneOfTID[$0] } ?? -1 : -1),
        ]
      }
      return .list(marks)
    }
    let lanes = tiers.threads[question.window.prefix(100).clamped(to: tiers.threads.indices)].map { thread -> Value in
      [
        "thread": Value(thread.index), "title": .text(session.caption(of: thread).printable),
        "parts": .list(
          tiers.parts.map { ["tier": .text($0.tier), "marks": marks(of: $0.tracks[thread.index], $0.describer)] }),
      ]
    }
    return [
      "count": Value(tiers.threads.count), "lanes": .list(lanes), "texts": Value(texts.values),
      "tiers": Value(tiers.parts.filter { $0.tracks.contains { !$0.events.isEmpty } }.map(\.tier)),
      "found": Value(question.thread.flatMap { laneOfTID[Int64($0)] }),
    ]
  }
}
