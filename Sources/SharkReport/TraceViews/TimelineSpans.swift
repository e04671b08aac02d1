import SharkAnalysis
import SharkModel

/// The events of a trace, and the samples of any other profile, as stretches of their threads' time.
struct TimelineSpans {
  struct Span {
    let thread: ThreadID
    let times: Range<Nanoseconds>
    /// A sample's is `running`.
    let kind: TraceSeries
    let event: Profile.Event
    /// Nil for a sample, which stands for the period before it if that is a time, and else for an instant.
    let describer: EventDescriber?
  }

  /// Later ones are drawn over earlier ones.
  static let kinds: [TraceSeries] = [.waits, .runnable, .running, .syscalls, .faults, .interrupts, .signposts]

  private let profile: Profile
  private let sources: [Profile]

  init(of profile: Profile) throws(Failure) {
    self.profile = profile
    sources = try profile.profiles(of: Self.kinds) + (profile.series.traceKind == nil ? [profile] : [])
  }

  /// Those of a thread and a kind come in time order. Only with `describes` can their describers tell more than a name.
  func forEachSpan(
    describes: Bool = false, where isWanted: (TraceSeries) -> Bool = { _ in true }, _ visit: (Span) -> Void
  )
    throws(Failure)
  {
    let columns = describes ? EventDescriber.columns : .extents + ColumnChoice(details: [.name])
    for source in sources where isWanted(source.series.traceKind ?? .running) {
      try [try source.stream(shortens: false)].forEachPage(of: columns) { page in
        let describers = page.batches.map { $0.series.traceKind == nil ? nil : EventDescriber($0) }
        let (events, threads) = (page.events, page.threads)
        let (starts, durations) = (page.values(of: .start), page.values(of: .duration))
        for (index, row) in page.rows.enumerated() where starts[index] != .unknown {
          let (event, thread) = (events[index], threads[index])
          let times = Nanoseconds(starts[index])..<Nanoseconds(starts[index] + max(0, durations[index]))
          let describer = describers[Int(row.part)]
          for part in parts(of: times, on: thread, isSample: describer == nil) {
            visit(
              Span(thread: thread, times: part, kind: describer?.kind ?? .running, event: event, describer: describer))
          }
        }
        return true
      }
    }
  }

  private func parts(of times: Range<Nanoseconds>, on thread: ThreadID, isSample: Bool) -> [Range<Nanoseconds>] {
    if isSample { return [max(.zero, times.lowerBound - (profile.series.period?.time ?? .zero))..<times.lowerBound] }
    return times.isEmpty ? [times] : profile.selector.parts(of: times, on: thread)
  }
}
