import SharkModel

/// One thread's events of one series in time order, to find those of any stretch quickly.
struct Track {
  /// An event, or several that are too short and too close to tell apart.
  struct Span {
    var start: Int64
    var end: Int64
    /// The sum of the events' lengths.
    var length: Int64
    /// What a chart shows of them: all, what is running, and what passes through the chosen function.
    var amount: Int64
    var active: Int64
    var marked: Int64
    /// Of the deepest stack.
    var depth: Int32
    /// These are of the first event. The name and the file are texts of the session, and each is -1 where unknown.
    let stack: StackID
    let name: Int32
    let file: Int32
    let cpu: Int32
    let wokenTID: Int32
    var isSingle = true

    mutating func absorb(_ other: Span) {
      start = min(start, other.start)
      end = max(end, other.end)
      length &+= other.length
      amount &+= other.amount
      active &+= other.active
      marked &+= other.marked
      depth = max(depth, other.depth)
      isSingle = false
    }
  }

  let spans: [Span]
  /// The latest end so far, and the sum of the lengths before each span.
  private var reaches: [Int64] = []
  private var lengths: [Int64] = [0]

  init(_ unordered: [Span] = []) {
    spans = unordered.sorted { $0.start < $1.start }
    for span in spans {
      reaches.append(max(reaches.last ?? 0, span.end))
      lengths.append(lengths[lengths.count - 1] &+ span.length)
    }
  }

  /// The spans from the first that reaches `times` to the last that starts within them.
  func indices(in times: Range<Int64>) -> Range<Int> {
    let first = reaches.partitionPoint { $0 >= times.lowerBound }
    return first..<max(first, spans.partitionPoint { $0.start >= times.upperBound })
  }

  /// The last of `rest` that starts in the same column as the first.
  func lastInColumn(of rest: Range<Int>, among columns: Columns) -> Int {
    let edge = columns.start(of: columns.index(of: spans[rest.lowerBound].start) + 1)
    return max(rest.lowerBound, spans[rest].partitionPoint { $0.start >= edge } - 1)
  }

  func length(of indices: Range<Int>) -> Int64 { lengths[indices.upperBound] &- lengths[indices.lowerBound] }
}
