import SharkAnalysis
import SharkModel
import SharkReport

/// A stretch of time, cut into equal columns.
struct Columns {
  let times: Range<Int64>
  let count: Int

  var length: Double { Double(times.count) / Double(count) }
  func position(of time: Int64) -> Double { Double(time - times.lowerBound) / length }
  func index(of time: Int64) -> Int { Int(min(max(position(of: time), 0), Double(count - 1))) }
  func start(of index: Int) -> Int64 { times.lowerBound + Int64(Double(index) * length) }
}

extension Workbench {
  /// The chart shows what is outside the chosen range too.
  func timelessAnalysis(_ question: Question) throws(Failure) -> Analysis {
    try analysis(question.keepingFlags { $0 != "from" && $0 != "to" })
  }

  /// For each thread and column: its activity, its deepest stack, and the part that has the chosen function.
  func chart(_ question: Question) throws(Failure) -> Value {
    let analysis = try timelessAnalysis(question)
    let (columns, depths, isRunning) = (
      Columns(times: question.times, count: question.pixels), analysis.depths, analysis.isRunning
    )
    let isMarked =
      question.symbol == nil && question.library == nil
      ? [] : analysis.stacks(through: question.symbol, of: question.library)
    let isTimed =
      analysis.profile.series.timerPeriod != nil
      || (analysis.profile.series.traceKind != nil && analysis.profile.column.unit == .nanoseconds)
    let lanes = analysis.threads[question.window.prefix(100).clamped(to: analysis.threads.indices)].map { thread in
      let track = analysis.tracks[thread.index]
      var (busy, deepest) = ([Double](repeating: 0, count: columns.count), [Int32](repeating: 0, count: columns.count))
      var marked = busy
      for index in track.indices(from: columns.times.lowerBound, to: columns.times.upperBound)
      where track.ends[index] >= columns.times.lowerBound {
        let (event, start, end) = (
          track.events[index], columns.position(of: track.starts[index]), columns.position(of: track.ends[index])
        )
        let (runs, hasIt, first) = (
          isRunning(event), !isMarked.isEmpty && isMarked[event.stack.index], columns.index(of: track.starts[index])
        )
        for column in first...(isTimed ? columns.index(of: track.ends[index]) : first) {
          let part = isTimed ? min(end, Double(column + 1)) - max(start, Double(column)) : Double(event.weight)
          if runs { busy[column] += part }
          if hasIt { marked[column] += part }
          deepest[column] = max(deepest[column], depths[event.stack.index])
        }
      }
      return (thread: thread, busy: busy, marked: marked, deepest: deepest)
    }
    let full = isTimed ? 1 : max(1, lanes.compactMap { $0.busy.max() }.max() ?? 1)
    func percents(_ values: [Double]) -> Value {
      .list(values.map { Value(Int(min(100, ($0 / full * 100).rounded(.up)))) })
    }
    return [
      "count": Value(analysis.threads.count),
      "lanes": .list(
        lanes.map {
          [
            "thread": Value($0.thread.index), "title": .text(analysis.profile.session.caption(of: $0.thread).printable),
            "activity": percents($0.busy),
            "marked": percents(isMarked.isEmpty ? [] : $0.marked), "depths": .list($0.deepest.map { Value($0) }),
          ]
        }),
    ]
  }

  /// One thread's stacks in time order. Where several samples share a column, the middle one stands for them.
  func flameChart(_ question: Question) throws(Failure) -> Value {
    let analysis = try timelessAnalysis(question)
    guard let thread = analysis.threads.first(where: { $0.index == question.thread }) ?? analysis.threads.first else {
      return ["thread": .null, "boxes": .list([]), "labels": .list([]), "height": .integer(0), "title": .text("")]
    }
    let (track, columns) = (analysis.tracks[thread.index], Columns(times: question.times, count: question.pixels))
    var (boxes, used, open, height) = ([Value](), Interner<LabelID>(), [(label: LabelID, start: Int64)](), 0)
    var (rest, reached) = (track.indices(from: columns.times.lowerBound, to: columns.times.upperBound), Int64.min)
    func close(to depth: Int) {
      while open.count > depth, let (label, start) = open.popLast() {
        if question.window.contains(open.count) {
          boxes += [Value(open.count), .integer(start), .integer(reached), Value(used.intern(label).index)]
        }
      }
    }
    while let first = rest.first {
      let edge = columns.start(of: columns.index(of: track.starts[first]) + 1)
      let last = max(first, track.starts[rest].partitionPoint { $0 >= edge } - 1)
      let shown = track.ends[last] - track.starts[last] > Int64(columns.length) ? last : (first + last) / 2
      let path = analysis.path(to: track.events[shown].stack)
      // A timer's samples are never quite a period apart.
      let isAdjacent =
        reached != .min
        && track.starts[first] - reached
          <= max(
            Int64(columns.length),
            analysis.profile.series.traceKind == nil ? (track.ends[first] - track.starts[first]) / 2 : 0)
      let start = isAdjacent ? reached : track.starts[first]
      close(to: isAdjacent ? zip(open, path).prefix { $0.label == $1 }.count : 0)
      open += path[open.count...].map { ($0, start) }
      (reached, height) = (max(track.ends[last], start + Int64(columns.length)), max(height, path.count))
      rest = (last + 1)..<rest.upperBound
    }
    close(to: 0)
    return [
      "thread": Value(thread.index), "title": .text(analysis.profile.session.caption(of: thread).printable),
      "boxes": .list(boxes),
      "labels": .list(used.values.map(analysis.pageLabels.value)), "height": Value(height),
    ]
  }

  /// The sample, or with a tier the trace's event, that is nearest to the middle of the times.
  func event(_ question: Question) throws(Failure) -> Value {
    let (analysis, thread) = (
      question.tier == nil ? try timelessAnalysis(question) : try traceAnalysis(question), question.thread ?? -1
    )
    guard analysis.profile.session.threads.indices.contains(thread) else { return .null }
    let parts = question.tier == nil ? [] : try tiers(of: analysis).parts.filter { $0.tier == question.tier }
    let (middle, slack) = (question.times.lowerBound + Int64(question.times.count / 2), Int64(question.times.count / 2))
    let own = analysis.profile.series.traceKind.map { EventDescriber(analysis.profile, kind: $0) }
    let sources =
      question.tier == nil
      ? [(own, analysis.profile, analysis.tracks[thread])]
      : parts.map { ($0.describer, $0.describer.profile, $0.tracks[thread]) }
    for reach in [0, slack] {
      for (describer, profile, track) in sources.reversed() {
        guard let index = track.index(near: middle, slack: reach), case let event = track.events[index] else {
          continue
        }
        let weight = profile.column == .count ? "" : " · " + profile.column.unit.describe(event.weight)
        let labels =
          profile.series.events.stacks[Int(event.row)].exists
          ? profile.tree.path(to: event.stack).suffix(5000).map { analysis.labels[site: $0] } : []
        return [
          "text": .text(((describer?.sentence(for: event) ?? profile.series.noun) + weight).printable),
          "from": .integer(track.starts[index]), "to": .integer(track.ends[index]),
          "time": Value(profile.time(of: event)), "cpu": Value(profile.cpu(of: event)),
          "thread": .text(profile.session.caption(of: ThreadID(thread)).printable),
          "stack": .list(labels.map(analysis.pageLabels.value)),
        ]
      }
    }
    return .null
  }
}
