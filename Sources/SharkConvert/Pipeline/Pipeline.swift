import SharkBinary
import SharkModel
import SharkPerf

/// The parts that all sources of one run share. Each source makes its own series writers in it, and feeds those in time
/// order. What they have collected comes out as updates of a session.
package final class Pipeline {
  /// What is ready to be written.
  package struct Output {
    package var update = SessionUpdate()
    /// The new frames, to be named.
    package var origins: [(frame: FrameID, origin: FrameOrigin)] = []
    /// Whether the segment ends with this update.
    package var endsSegment = false
  }

  /// The run's times count from this one.
  package let origin: Nanoseconds
  package let admission: Admission
  package let tasks: TaskTracker
  package let stacks: StackBuilder
  package let inspector: any ProcessInspector
  package let readings = ReadingQueue()
  let catalog = SeriesCatalog()
  private var writers: [any SeriesWriter] = []

  /// `auditBytes` also joins copies cut to that size, to measure joins against the truth.
  package init(
    origin: Nanoseconds, admission: Admission, inspector: any ProcessInspector, search: SymbolSearch,
    auditBytes: Int? = nil
  ) {
    self.origin = origin
    self.admission = admission
    self.inspector = inspector
    tasks = TaskTracker(origin: origin, inspector: inspector, search: search)
    stacks = StackBuilder(inspector: inspector, auditBytes: auditBytes)
    admission.willChange = { [unowned self] time in
      for writer in writers { writer.restart(at: time) }
    }
  }

  /// The events of all series, as the user would count them.
  package var eventCount: Int { writers.reduce(0) { $0 + $1.eventCount } }
  /// Whether so much is waiting that it should be written before its time.
  package var isFull: Bool { writers.contains { $0.isFull } }

  /// `sample` with the runtime's frames that were read beside it. Ask for each CPU's records in time order.
  package func withRuntimeFrames(_ sample: RawSample, of record: PerfRecord) -> RawSample {
    var whole = sample
    whole.runtime = readings.reading(
      forSampleAt: record.time, onCPU: record.cpu, programCounter: sample.programCounter,
      stackPointer: sample.stackPointer)
    return whole
  }

  func register(_ writer: any SeriesWriter) { writers.append(writer) }

  /// The writer of a sampled series. Sources that sample the same thing, each in its own threads, get the same one.
  package func sampleWriter(for series: Series) -> SampleWriter {
    let existing = writers.lazy.compactMap { $0 as? SampleWriter }.first { $0.name == series.name }
    return existing ?? SampleWriter(series, in: self)
  }

  /// All events of the run's first `duration` have been added.
  package func takeOutput(after duration: Nanoseconds, isFinal: Bool, endingSegment: Bool) -> Output {
    var output = Output()
    stacks.forget(tasks.table.flush(into: &output.update, isFinal: isFinal))
    tasks.code.forgetIdleImages()
    output.origins = stacks.flush(into: &output.update)
    for writer in writers { writer.flush(into: &output.update, at: origin + duration) }
    catalog.flush(into: &output.update)
    output.endsSegment = isFinal || endingSegment || stacks.isFull
    guard output.endsSegment else { return output }
    output.update.joins = stacks.endSegment { carry in
      for writer in writers { writer.moveStacks(carry) }
    }
    return output
  }
}
