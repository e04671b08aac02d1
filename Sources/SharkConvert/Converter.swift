import SharkBinary
import SharkModel
import SharkPerf
import SharkUnwind

/// Turns perf records, in time order, into updates of a session.
package final class Converter {
  /// What is ready to be written.
  package struct Output {
    package var update = SessionUpdate()
    /// The new frames, to be named.
    package var origins: [(frame: FrameID, origin: FrameOrigin)] = []
    /// Whether the segment ends with this update.
    package var endsSegment = false
  }

  package let tasks: TaskTracker
  package private(set) var sampleCount = 0

  private let period: Nanoseconds
  private var unwinder: SampleUnwinder
  private var stacks = StackRecorder(frames: FrameTable(segment: 0, imageCount: 0))
  private var auditor: JoinAuditor?
  private var segment = 0
  private var events = EventTable(columnCount: 2)
  private var isSeriesDescribed = false

  /// The registers that a sample must bring to be unwound.
  package static let registerMask = Registers.perfMask
  /// A segment ends at this many table entries, some 25 MB, so that memory stays bounded however long the run is.
  private static let segmentSize = 1 << 20

  package init(
    origin: Nanoseconds, period: Nanoseconds, options: RecordingOptions, inspector: any ProcessInspector,
    search: SymbolSearch
  ) {
    self.period = period
    tasks = TaskTracker(origin: origin, inspector: inspector, search: search)
    unwinder = SampleUnwinder(inspector: inspector)
    auditor = options.auditBytes.map { [stacks] in
      JoinAuditor(copyLimit: $0, frames: stacks.frames, inspector: inspector)
    }
  }

  package var joinAudit: JoinAudit? { auditor?.result }

  package func add(_ sample: PerfSample, of record: PerfRecord) {
    let entry = tasks.entry(for: record.task, at: record.time)
    let stack = unwinder.stack(of: sample, in: entry, stacks: stacks)
    auditor?.add(sample, in: entry, whole: unwinder.wasWhole ? stack : nil)
    events.threads.append(entry.thread.id)
    events.stacks.append(stack)
    events.times.append(tasks.table.elapsed(at: record.time).count)
    events.cpus.append(record.cpu)
    events.weights[0].append(1)
    events.weights[1].append(period.count)
    sampleCount += 1
  }

  package func takeOutput(isFinal: Bool, endingSegment: Bool) -> Output {
    var output = Output()
    if !isSeriesDescribed {
      output.update.series = [(SeriesID(0), .timeProfile(period: period))]
      isSeriesDescribed = true
    }
    stacks.forget(tasks.table.flush(into: &output.update, isFinal: isFinal))
    tasks.forgetIdleImages()
    output.origins = stacks.frames.flush(into: &output.update)
    output.update.stacks = stacks.takeNewNodes()
    output.update.events = [(SeriesID(0), events)]
    events = EventTable(columnCount: 2)
    output.endsSegment = isFinal || endingSegment || stacks.size > Self.segmentSize
    if output.endsSegment {
      output.update.joins = stacks.joins
      segment += 1
      let frames = FrameTable(segment: segment, imageCount: stacks.frames.imageCount)
      auditor?.endSegment(truth: stacks.tree, next: frames)
      stacks = StackRecorder(frames: frames)
    }
    return output
  }
}
