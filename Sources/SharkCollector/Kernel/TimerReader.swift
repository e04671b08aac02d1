import SharkConvert
import SharkModel
import SharkPerf

/// Reads the timer's samples.
package final class TimerReader: RecordReader {
  package enum Destination {
    case series(SampleWriter)
    /// A trace of thread states, in which a sample stands for time on a CPU.
    case trace(Tracer)
  }

  /// The weight of the target's samples that were not admitted.
  private(set) var refusedTime = Nanoseconds.zero
  var didAdmitSample: (Nanoseconds) -> Void = { _ in }
  let filter: RecordFilter
  private let destination: Destination
  private let period: Nanoseconds
  private let pipeline: Pipeline
  private let agentSamples: AgentSampleTally

  package init(
    into destination: Destination, period: Nanoseconds, filter: RecordFilter, agentSamples: AgentSampleTally,
    in pipeline: Pipeline
  ) {
    self.destination = destination
    self.period = period
    self.filter = filter
    self.agentSamples = agentSamples
    self.pipeline = pipeline
  }

  package func wantsStacks(of kind: RingKind) -> Bool { pipeline.admission.isOpen }

  package func handle(_ record: PerfRecord, from load: RingLoad, unwound: UnwoundStack?) {
    guard case .sample(let sample) = record.body else { return }
    agentSamples.noteKernelSample(onCPU: record.cpu)
    guard filter.accepts(record, isInKernel: sample.isInKernel) else { return }
    let weight = sample.period.map { Nanoseconds($0) } ?? period
    guard pipeline.admission.isOpen else {
      refusedTime += weight
      return
    }
    didAdmitSample(record.time)
    let entry = pipeline.tasks.entry(for: record.task, at: record.time)
    if entry.agentCoverage.includes(kernel: sample.isInKernel) { return }
    let raw = pipeline.withRuntimeFrames(SampleFormat.native.sample(from: sample), of: record)
    let stack = pipeline.stacks.stack(of: raw, in: entry, unwound: unwound)
    switch destination {
    case .series(let writer):
      writer.add(
        stack, weight: weight.count, of: entry.threadID, cpu: record.cpu, task: raw.runtime?.tasks?.task,
        at: record.time)
    case .trace(let tracer):
      tracer.add(timerSample: stack, weight: weight, of: record.task, cpu: record.cpu, at: record.time)
    }
  }

  package func loss(of count: Int64, onCPU cpu: Int32) -> Int64 {
    max(0, count - agentSamples.takeCoveredCount(onCPU: cpu, period: period))
  }
}
