import CJavaProtocol
import SharkConvert
import SharkModel
import SharkSystem

/// Follows each Java thread through its traced methods, and adds up calls and times by stack and millisecond.
final class CallTimes {
  /// A Java thread, which if it is virtual moves between the system's threads.
  private final class Strand {
    var frames: [(method: UInt32, node: StackID)] = []
    var segment = -1
    var tid: Int32 = 0
    var thread = ThreadID.absent
    var time = Nanoseconds.zero
  }

  private let writer: SampleWriter
  private let tasks: TaskTracker
  private let stacks: StackBuilder
  private let methods: JavaMethods
  private var strands: [UInt32: Strand] = [:]
  private var latest: (number: UInt32, strand: Strand)?
  private var rows: [(thread: ThreadID, stack: StackID, time: Nanoseconds, count: Int, weight: Int64)] = []
  private var rowsByPlace = IndexMap()
  private var rowsEnd = Nanoseconds.zero
  private var nextSweep = Nanoseconds.zero
  private(set) var count: Int64 = 0

  private static let deepest = 1 << 24

  init(writer: SampleWriter, methods: JavaMethods, pipeline: Pipeline) {
    self.writer = writer
    self.methods = methods
    tasks = pipeline.tasks
    stacks = pipeline.stacks
  }

  func handle(_ kind: Int32, _ word: UInt64, tid: Int32, at time: Nanoseconds, task: (Int32) -> TaskID)
    throws(MalformedData)
  {
    let number = UInt32(word >> 32)
    let method = UInt32(truncatingIfNeeded: word)
    guard method != 0 else { return }
    if time >= rowsEnd {
      flush()
      rowsEnd = time + .milliseconds(1)
    }
    if latest?.number != number {
      if let (number, strand) = latest, strand.frames.isEmpty { strands[number] = nil }
      latest = (number, strands[number] ?? Strand())
      strands[number] = latest?.strand
    }
    guard let strand = latest?.strand else { return }
    if strand.tid != tid || !strand.thread.exists {
      strand.tid = tid
      strand.thread = tasks.entry(for: task(tid), at: time).threadID
    }
    charge(strand, upTo: time)
    if kind == SHARK_JAVA_ENTER {
      guard strand.frames.count < Self.deepest else { throw MalformedData("no stack is so deep") }
      strand.frames.append((method, node(of: method, under: strand.frames.last?.node ?? .absent)))
      add(count: 1, weight: 0, to: strand)
      count += 1
    } else if let place = strand.frames.lastIndex(where: { $0.method == method }) {
      // Frames above it are of constructors that threw before they could have a handler.
      strand.frames.removeLast(strand.frames.count - place - (kind == SHARK_JAVA_CATCH ? 1 : 0))
    }
  }

  /// Writes all rows. The methods that are still running get their time now and then, and at the end.
  func catchUp(to time: Nanoseconds, isLast: Bool) {
    if isLast || time >= nextSweep {
      flush()
      for strand in strands.values { charge(strand, upTo: time) }
      nextSweep = time + .milliseconds(10 + Int64(strands.count))
    }
    flush()
  }

  private func node(of method: UInt32, under parent: StackID) -> StackID {
    stacks.stack(methods.frame(of: UInt64(method), at: 0), under: parent)
  }

  private func charge(_ strand: Strand, upTo time: Nanoseconds) {
    if exchange(&strand.segment, with: stacks.segment) != stacks.segment {
      for index in strand.frames.indices {
        strand.frames[index].node = node(
          of: strand.frames[index].method, under: index == 0 ? .absent : strand.frames[index - 1].node)
      }
    }
    if time > strand.time { add(count: 0, weight: (time - strand.time).count, to: strand) }
    strand.time = max(time, strand.time)
  }

  private func add(count: Int, weight: Int64, to strand: Strand) {
    guard writer.isOpen, let stack = strand.frames.last?.node else { return }
    let row = Int(rowsByPlace.insert(IndexMap.key(strand.thread.rawValue, stack.rawValue), orUse: UInt32(rows.count)))
    if row == rows.count { rows.append((strand.thread, stack, strand.time, 0, 0)) }
    rows[row].count += count
    rows[row].weight += weight
  }

  private func flush() {
    guard !rows.isEmpty else { return }
    for row in rows { writer.add(row.stack, count: row.count, weight: row.weight, of: row.thread, at: row.time) }
    rowsByPlace = IndexMap(capacity: rows.count)
    rows = []
  }
}
