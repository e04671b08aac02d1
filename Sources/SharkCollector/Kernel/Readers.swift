import SharkConvert
import SharkModel
import SharkPerf

/// The readers and the series that one set of events calls for.
struct Readers {
  let trace: TraceReader?
  let timer: TimerReader?
  let overflows: OverflowReader?
  let counters: CounterWriter?
  let byRing: [RingKind: any RecordReader]

  init(events: EventSet, context: RecordingContext) {
    let pipeline = context.pipeline
    func filter(seesStrangers: Bool) -> RecordFilter {
      RecordFilter(
        tasks: pipeline.tasks, seesStrangers: seesStrangers, expectsDuplicates: context.target.scope.isAttached)
    }
    // The series are declared in the order in which they were asked for, after a trace's.
    trace = events.probes.map {
      TraceReader(
        probes: $0, tracing: events.plan.tracing, period: events.period, namesFiles: context.inspector.storesArguments,
        in: pipeline)
    }
    var destination = trace.map { TimerReader.Destination.trace($0.tracer) }
    var overflowWriters: [Int: SampleWriter] = [:]
    var counterWriter: CounterWriter?
    for (index, series) in events.series.enumerated() {
      switch series.kind {
      case .timeSamples: destination = .series(pipeline.sampleWriter(for: series))
      case .counters: counterWriter = CounterWriter(series, in: pipeline)
      default: overflowWriters[index] = pipeline.sampleWriter(for: series)
      }
    }
    counters = counterWriter
    timer = destination.map {
      TimerReader(
        into: $0, period: events.period, filter: filter(seesStrangers: events.layout.seesStrangers),
        agentSamples: context.agentSamples, in: pipeline)
    }
    timer?.didAdmitSample = { [agenda = context.agenda] in agenda.noteTimerSample(at: $0) }
    overflows =
      overflowWriters.isEmpty
      ? nil
      : OverflowReader(
        events: events.overflows, writers: overflowWriters,
        filter: filter(seesStrangers: events.layout == .allPerCPU), in: pipeline)

    var byRing: [RingKind: any RecordReader] = [:]
    byRing[.samples] = timer
    for kind in [RingKind.trace, .wakeUps, .waitStacks, .otherStacks] { byRing[kind] = trace }
    for ring in events.overflows.layouts.keys { byRing[.overflows(ring)] = overflows }
    self.byRing = byRing
  }

  /// Takes an event after the task tracker has.
  func handle(_ event: TaskEvent, at time: Nanoseconds) {
    trace?.handle(event, at: time)
    guard case .exit(let task) = event else { return }
    timer?.filter.forget(task.tid)
    overflows?.filter.forget(task.tid)
  }
}
