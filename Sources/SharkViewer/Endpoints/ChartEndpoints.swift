import SharkAnalysis
import SharkModel
import SharkReport

struct ChartRequest: Decodable, Paged, Drawn, Timed, AboutFunction {
  let offset: Int?
  let count: Int?
  let width: Int?
  let from: Int64?
  let to: Int64?
  let symbol: String?
  let library: String?
}

struct FlameChartRequest: Decodable, Paged, Drawn, Timed {
  let offset: Int?
  let count: Int?
  let width: Int?
  let from: Int64?
  let to: Int64?
  let thread: Int?
}

/// One thread's part of the chart, by column.
private struct ChartLane {
  let thread: ThreadID
  private(set) var busy: [Double]
  private(set) var marked: [Double]
  private(set) var deepest: [Int32]

  init(_ thread: ThreadID, _ track: Track, columns: Columns, isTimed: Bool, marks: TrackSource.Marks?) {
    self.thread = thread
    busy = Array(repeating: 0, count: columns.count)
    marked = busy
    deepest = Array(repeating: 0, count: columns.count)
    for span in track.spans[track.indices(in: columns.times)] where span.end >= columns.times.lowerBound {
      let (start, end) = (columns.position(of: span.start), columns.position(of: span.end))
      let markedAmount = span.isSingle ? (marks?.stacks[span.stack.index] == true ? span.amount : 0) : span.marked
      let first = columns.index(of: span.start)
      for column in first...(isTimed ? columns.index(of: span.end) : first) {
        let overlap = min(end, Double(column + 1)) - max(start, Double(column))
        let scale = isTimed ? overlap / Double(max(1, span.end - span.start)) : 1
        busy[column] += scale * Double(span.active)
        marked[column] += scale * Double(markedAmount)
        deepest[column] = max(deepest[column], span.depth)
      }
    }
  }
}

extension TrackSource {
  /// Those that have events, the heaviest first.
  fileprivate var threads: [ThreadID] { weights.sorted { ($1.value, $0.key) < ($0.value, $1.key) }.map(\.key) }
}

extension Workbench {
  /// For each thread and column: its activity, its deepest stack, and the part that has the chosen function.
  func chart(_ request: Request<ChartRequest>) throws(Failure) -> Value {
    let analysis = try analysis(of: request.subject.timeless)
    let source = try analysis.tracks()
    let (threads, columns, isTimed) = (source.threads, request.columns, source.isTimed)
    let marks =
      request.symbol == nil && request.library == nil
      ? nil
      : TrackSource.Marks(
        key: [request.symbol, request.library], stacks: analysis.stacks(through: request.symbol, of: request.library))
    let shown = Array(threads[request.window.prefix(100).clamped(to: threads.indices)])
    let lanes = zip(shown, try source.tracks(of: shown, in: columns, marks: marks)).map {
      ChartLane($0, $1, columns: columns, isTimed: isTimed, marks: marks)
    }
    let full = isTimed ? 1 : max(1, lanes.compactMap { $0.busy.max() }.max() ?? 1)
    func percents(_ values: [Double]) -> Value {
      .list(values.map { Value(Int(min(100, ($0 / full * 100).rounded(.up)))) })
    }
    return [
      "count": Value(threads.count),
      "lanes": .list(
        lanes.map {
          [
            "thread": Value($0.thread.index), "title": .text(analysis.profile.session.caption(of: $0.thread).printable),
            "activity": percents($0.busy),
            "marked": percents(marks == nil ? [] : $0.marked), "depths": .list($0.deepest.map { Value($0) }),
          ]
        }),
    ]
  }

  /// One thread's stacks in time order. Where several samples share a column, the middle one stands for them.
  func flameChart(_ request: Request<FlameChartRequest>) throws(Failure) -> Value {
    let analysis = try analysis(of: request.subject.timeless)
    let source = try analysis.tracks()
    let threads = source.threads
    guard let thread = threads.first(where: { $0.index == request.thread }) ?? threads.first else {
      return ["thread": .null, "boxes": .list([]), "labels": .list([]), "height": .integer(0), "title": .text("")]
    }
    let columns = request.columns
    let track = try source.tracks(of: [thread], in: columns)[0]
    let spans = track.spans
    var (boxes, used, open, height) = ([Value](), Interner<LabelID>(), [(label: LabelID, start: Int64)](), 0)
    var (rest, reached) = (track.indices(in: columns.times), Int64.min)
    func close(to depth: Int) {
      while open.count > depth, let (label, start) = open.popLast() {
        if request.window.contains(open.count) {
          boxes += [Value(open.count), .integer(start), .integer(reached), Value(used.intern(label).index)]
        }
      }
    }
    while let first = rest.first {
      let last = track.lastInColumn(of: rest, among: columns)
      let shown = spans[last].end - spans[last].start > Int64(columns.length) ? last : (first + last) / 2
      let path = analysis.path(to: spans[shown].stack)
      // A timer's samples are never quite a period apart.
      let isAdjacent =
        reached != .min
        && spans[first].start - reached
          <= max(
            Int64(columns.length),
            analysis.profile.series.traceKind == nil ? (spans[first].end - spans[first].start) / 2 : 0)
      let start = isAdjacent ? reached : spans[first].start
      close(to: isAdjacent ? zip(open, path).prefix { $0.label == $1 }.count : 0)
      open += path[open.count...].map { ($0, start) }
      (reached, height) = (max(spans[last].end, start + Int64(columns.length)), max(height, path.count))
      rest = (last + 1)..<rest.upperBound
    }
    close(to: 0)
    return [
      "thread": Value(thread.index), "title": .text(analysis.profile.session.caption(of: thread).printable),
      "boxes": .list(boxes),
      "labels": .list(used.values.map(analysis.pageLabels.value)), "height": Value(height),
    ]
  }
}
