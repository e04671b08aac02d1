import SharkConvert
import SharkModel
import SharkPerf

/// Reads the samples that events other than the timer take on their overflow.
final class OverflowReader: RecordReader {
  /// The stack of an occurrence whose own small record is about to follow.
  private struct HeldStack {
    let stack: StackID
    let segment: Int
    let place: Place
    let time: Nanoseconds
  }

  /// What tells that two records are of the same occurrence.
  private struct Place: Equatable {
    let address: RuntimeAddress
    let programCounter: UInt64?
    let stackPointer: UInt64?
  }

  private(set) var hasRefusedSamples = false
  let filter: RecordFilter
  private let events: OverflowSet
  /// By a series' place in the plan.
  private let writers: [Int: SampleWriter]
  private let pipeline: Pipeline
  /// By thread and series.
  private var held: [UInt64: HeldStack] = [:]

  private static let longestHold = Nanoseconds.milliseconds(1)

  init(events: OverflowSet, writers: [Int: SampleWriter], filter: RecordFilter, in pipeline: Pipeline) {
    self.events = events
    self.writers = writers
    self.filter = filter
    self.pipeline = pipeline
  }

  func wantsStacks(of kind: RingKind) -> Bool { kind != .overflows(.occurrences) && pipeline.admission.isOpen }

  func handle(_ record: PerfRecord, from load: RingLoad, unwound: UnwoundStack?) {
    guard case .sample(let sample) = record.body, let (index, source) = events.source(of: record),
      filter.accepts(record, isInKernel: sample.isInKernel, event: index)
    else { return }
    guard pipeline.admission.isOpen else {
      hasRefusedSamples = true
      return
    }
    let stacks = pipeline.stacks
    let entry = pipeline.tasks.entry(for: record.task, at: record.time)
    let raw = pipeline.withRuntimeFrames(SampleFormat.native.sample(from: sample), of: record)
    let key = IndexMap.key(entry.threadID.rawValue, UInt32(source.series))
    let place = Place(address: sample.address, programCounter: raw.programCounter, stackPointer: raw.stackPointer)
    // A stack may have the ID of its occurrence's event.
    if load.kind == .overflows(.stacks) {
      let stack = stacks.stack(of: raw, in: entry, unwound: unwound)
      held[key] = HeldStack(stack: stack, segment: stacks.segment, place: place, time: record.time)
      return
    }
    // Where an occurrence's stack was lost, its own place is left for a join.
    let own = held.removeValue(forKey: key).flatMap {
      $0.segment == stacks.segment && $0.place == place && record.time - $0.time < Self.longestHold ? $0.stack : nil
    }
    writers[source.series]?.add(
      own ?? stacks.stack(of: raw, in: entry, unwound: unwound), weight: source.weight(of: sample), of: entry.threadID,
      cpu: record.cpu, at: record.time)
  }
}
