import SharkAnalysis
import SharkModel

/// Makes the tracks of a profile in as much detail as a picture can show, so that their size does not follow the number
/// of events. It keeps an overview of the whole recording, and reads the events again for a closer look.
final class TrackSource {
  /// The stacks that pass through the chosen function. `key` says which function that is.
  struct Marks {
    let key: [String?]
    let stacks: [Bool]
  }

  private struct Coverage {
    let times: Range<Int64>
    /// Events within this much time may be one span; zero where none are.
    let resolution: Int64
    /// Nil for all.
    let threads: Set<ThreadID>?
    let markKey: [String?]?
    var tracks: [ThreadID: Track] = [:]

    func serves(_ columns: Columns, threads wanted: [ThreadID], marks: Marks?) -> Bool {
      times.lowerBound <= columns.times.lowerBound && times.upperBound >= columns.times.upperBound
        && threads?.isSuperset(of: wanted) != false
        && (resolution == 0 || (Double(resolution) <= columns.length / 2 && (marks == nil || marks?.key == markKey)))
    }
  }

  let profile: Profile
  /// Whether a chart shows the time that its events take, and not their weights.
  let isTimed: Bool
  private let stream: EventStream
  private let depths: [Int32]
  /// A timer's sample stands for the period before it, and an allocation for an instant.
  private let period: Int64
  /// For each text, whether events of that name are activity. Of all thread states, only the running ones are.
  private let isActive: [Bool]?
  private var overview = Coverage(times: 0..<0, resolution: 0, threads: nil, markKey: nil)
  private var closeUp: Coverage?
  /// By thread: the weight of its activity. A thread with no events has none.
  private(set) var weights: [ThreadID: Int64] = [:]

  /// About how many spans a coverage may have.
  private static let spanBudget = 1 << 17
  /// A file may claim any period, and a track adds them up.
  private static let longestPeriod = Nanoseconds(1 << 40)
  private static let always = Int64(0)..<Nanoseconds.never.count + 1

  init(_ profile: Profile) throws(Failure) {
    let series = profile.series
    self.profile = profile
    isTimed = series.timerPeriod != nil || (series.traceKind != nil && profile.column.unit == .nanoseconds)
    stream = try profile.stream()
    depths = profile.tree.scan(Int32(0)) { above, _ in above + 1 }
    period = min(max(.zero, series.timerPeriod ?? .zero), Self.longestPeriod).count
    isActive =
      series.traceKind == .threadStates ? profile.session.texts.map { $0 == ThreadState.running.rawValue } : nil
    let threadCount = Set(profile.whole.census.threads.map(\.thread)).count
    let resolution = resolution(over: profile.times.upperBound.count, threadCount: threadCount, of: stream)
    overview = Coverage(times: Self.always, resolution: resolution, threads: nil, markKey: nil)
    (overview.tracks, weights) = try read(overview, marks: nil)
  }

  /// The sum of the lengths of a thread's events.
  func length(of thread: ThreadID) -> Int64 { overview.tracks[thread].map { $0.length(of: $0.spans.indices) } ?? 0 }

  /// One for each thread, right within `columns`.
  func tracks(of threads: [ThreadID], in columns: Columns, marks: Marks? = nil) throws(Failure) -> [Track] {
    let known = [overview, closeUp].compactMap { $0 }.first { $0.serves(columns, threads: threads, marks: marks) }
    let coverage = if let known { known } else { try lookCloser(at: threads, in: columns, marks: marks) }
    return threads.map { coverage.tracks[$0] ?? Track() }
  }

  /// It reads as much again on each side, so that a small move needs no reading.
  private func lookCloser(at threads: [ThreadID], in columns: Columns, marks: Marks?) throws(Failure) -> Coverage {
    let length = Int64(columns.times.count)
    let times = (columns.times.lowerBound - length..<columns.times.upperBound + length).clamped(to: Self.always)
    let fitting = resolution(over: Int64(times.count), threadCount: threads.count, of: around(times))
    var coverage = Coverage(
      times: times, resolution: min(fitting, Int64(columns.length / 2)), threads: Set(threads), markKey: marks?.key)
    closeUp = nil
    coverage.tracks = try read(coverage, marks: marks).tracks
    closeUp = coverage
    return coverage
  }

  private func resolution(over length: Int64, threadCount: Int, of stream: EventStream) -> Int64 {
    guard stream.blocks.reduce(0, { $0 + $1.bounds.count }) > 2 * Self.spanBudget else { return 0 }
    return length / Int64(max(1, Self.spanBudget / max(1, threadCount))) + 1
  }

  /// The blocks whose events may be drawn within `times`.
  func around(_ times: Range<Int64>) -> EventStream { stream.around(times.lowerBound..<times.upperBound + period) }

  /// Where a batch's event is drawn.
  func times(of event: Profile.Event, in batch: Profile) -> Range<Int64>? {
    batch.extent(of: event).map {
      Self.drawn($0.lowerBound.count, $0.length.count, period, isInstant: batch.series.goesByStart)
    }
  }

  private static func drawn(_ time: Int64, _ duration: Int64, _ period: Int64, isInstant: Bool) -> Range<Int64> {
    max(0, time - period)..<time + (isInstant ? 0 : max(0, duration))
  }

  private func read(_ coverage: Coverage, marks: Marks?) throws(Failure) -> (
    tracks: [ThreadID: Track], weights: [ThreadID: Int64]
  ) {
    let isInstant = profile.series.goesByStart
    let isOfTrace = profile.series.traceKind != nil
    let columns = ColumnChoice(
      times: true, cpus: isOfTrace, durations: !isInstant, details: isOfTrace ? [.name, .file, .wokenTID] : [])
    let isWanted = profile.session.threads.ids.map { coverage.threads?.contains($0) != false }
    var spans = isWanted.map { _ in [Track.Span]() }
    var weights = isWanted.map { _ in Int64(0) }
    let isMarked = marks?.stacks ?? []
    try around(coverage.times).forEachBatch(of: columns) { batch in
      let table = batch.series.events
      let names = isOfTrace ? batch.series[.name] ?? [] : []
      let files = isOfTrace ? batch.series[.file] ?? [] : []
      let woken = isOfTrace ? batch.series[.wokenTID] ?? [] : []
      guard !table.times.isEmpty else { return }
      for (row, event) in batch.events.enumerated() where table.times[row] >= 0 && isWanted[table.threads[row].index] {
        let times = Self.drawn(
          table.times[row], table.durations.isEmpty ? 0 : table.durations[row], period, isInstant: isInstant)
        guard times.upperBound >= coverage.times.lowerBound, times.lowerBound < coverage.times.upperBound else {
          continue
        }
        let name = Self.small(names, row)
        let runs = isActive.map { name >= 0 && $0[Int(name)] } ?? true
        let amount = isTimed ? Int64(times.count) : event.weight
        let span = Track.Span(
          start: times.lowerBound, end: times.upperBound, length: Int64(times.count), amount: amount,
          active: runs ? amount : 0,
          marked: !isMarked.isEmpty && isMarked[event.stack.index] ? amount : 0, depth: depths[event.stack.index],
          stack: event.stack, name: name, file: Self.small(files, row), cpu: table.cpus.isEmpty ? -1 : table.cpus[row],
          wokenTID: Self.small(woken, row))
        if runs { weights[table.threads[row].index] += event.weight }
        Self.add(span, to: &spans[table.threads[row].index], resolution: coverage.resolution)
      }
    }
    let threads = profile.session.threads.ids.filter { !spans[$0.index].isEmpty }
    return (
      Dictionary(uniqueKeysWithValues: threads.map { ($0, Track(exchange(&spans[$0.index], with: []))) }),
      Dictionary(uniqueKeysWithValues: threads.map { ($0, weights[$0.index]) })
    )
  }

  @inline(__always) private static func small(_ values: [Int64], _ row: Int) -> Int32 {
    values.isEmpty ? -1 : Int32(exactly: values[row]) ?? -1
  }

  @inline(__always) private static func add(_ span: Track.Span, to spans: inout [Track.Span], resolution: Int64) {
    let last = spans.count - 1
    if last >= 0 && max(spans[last].end, span.end) - min(spans[last].start, span.start) < resolution {
      spans[last].absorb(span)
    } else {
      spans.append(span)
    }
  }
}
