import SharkAnalysis
import SharkModel
import SharkReport

struct EventRequest: Decodable, Timed {
  let from: Int64?
  let to: Int64?
  let thread: Int?
  /// The part of a trace's lane; nil for the profile's own series.
  let tier: String?
}

/// An event that is near some time.
private struct Sighting {
  let batch: Profile
  let event: Profile.Event
  let times: Range<Int64>
  let distance: Int64
}

extension TrackSource {
  /// The thread's event at a time, or else the nearest within `slack`. Of several, it is the last to begin.
  fileprivate func event(of thread: ThreadID, near time: Int64, slack: Int64) throws(Failure) -> Sighting? {
    var best: Sighting?
    try around(time - slack..<time + slack + 1).forEachBatch(of: EventDescriber.columns) { batch in
      for event in batch.events where batch.thread(of: event) == thread {
        guard let times = times(of: event, in: batch) else { continue }
        let distance = max(0, times.lowerBound - time, time - times.upperBound)
        guard (distance, -times.lowerBound) <= (best?.distance ?? slack, -(best?.times.lowerBound ?? -1)) else {
          continue
        }
        best = Sighting(batch: batch, event: event, times: times, distance: distance)
      }
    }
    return best
  }
}

extension Workbench {
  private static let mostFrames = 5000

  /// The sample, or with a tier the trace's event, that is nearest to the middle of the times.
  func event(_ request: Request<EventRequest>) throws(Failure) -> Value {
    let analysis =
      request.tier == nil ? try analysis(of: request.subject.timeless) : try traceAnalysis(of: request.subject)
    guard let index = request.thread, analysis.profile.session.threads.indices.contains(index) else { return .null }
    let sources =
      request.tier == nil ? [try analysis.tracks()] : try tiers(of: analysis).parts.filter { $0.tier == request.tier }
    let slack = Int64(request.times.count / 2)
    let found = try sources.reversed().map { source throws(Failure) in
      try source.event(of: ThreadID(index), near: request.times.lowerBound + slack, slack: slack)
    }.compactMap { $0 }
    guard let sighting = found.first(where: { $0.distance == 0 }) ?? found.first else { return .null }

    let (batch, event) = (sighting.batch, sighting.event)
    let text = batch.series.traceKind == nil ? batch.series.noun : EventDescriber(batch).sentence(for: event)
    let weight = batch.column == .count ? "" : " · " + batch.column.unit.describe(event.weight)
    let sites = batch.hasStack(event) ? batch.tree.path(to: event.stack).suffix(Self.mostFrames) : []
    return [
      "text": .text((text + weight).printable), "from": .integer(sighting.times.lowerBound),
      "to": .integer(sighting.times.upperBound), "time": Value(batch.time(of: event)),
      "cpu": Value(batch.cpu(of: event)),
      "thread": .text(batch.session.caption(of: ThreadID(index)).printable),
      "stack": .list(sites.map { analysis.pageLabels.value(of: analysis.labels[site: $0]) }),
    ]
  }
}
