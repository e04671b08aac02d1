import SharkAnalysis
import SharkModel

extension Profile {
  /// The times that the scope covers; empty for a session without times.
  package var times: Range<Nanoseconds> {
    let last = max(
      session.runs.compactMap(\.duration).max() ?? .zero, Nanoseconds(whole.census.lastTime + 1))
    let start = min(query.scope.from ?? .zero, last)
    return start..<max(start, min(query.scope.to ?? last, last))
  }

  /// Whether its events say when they happened. With no events, none lacks a time.
  package var hasTimes: Bool { whole.eventCount == 0 || whole.census.hasTimes }

  /// The threads that the scope's names and times let in, sampled or not.
  func threadsInScope() throws(Failure) -> [ThreadID] {
    let (isIn, scope) = (try query.scope.threadFilter(in: session), query.scope)
    return session.threads.ids.filter {
      isIn[$0.index] && session.threads[$0].start ?? .zero < scope.to ?? .never
        && session.threads[$0].end ?? .never >= scope.from ?? .zero
    }
  }
}
