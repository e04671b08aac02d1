import SharkConvert
import SharkModel
import SharkPerf

/// What a ring is for. Each holds records of one layout.
package enum RingKind: Hashable, Sendable {
  /// The timer's samples. Where the timer is the tracker too, also the task records.
  case samples
  /// Mappings, forks and exits.
  case tasks
  /// The CPU time of threads as they exit.
  case accounts
  /// The events of a trace.
  case trace
  /// The wake-ups of the whole machine, which must neither crowd those out nor wake the recorder one by one.
  case wakeUps
  /// The hits of `--probe`.
  case probes
  /// The stacks of a trace's switches and wake-ups, and those of the rest, whose floods must not crowd them out.
  case waitStacks, otherStacks
  case overflows(OverflowRing)

  /// What it is when the kernel drops a record. Nil where that costs only a stack: the report counts the events with none.
  var loss: Anomaly? {
    switch self {
    case .waitStacks, .otherStacks, .overflows(.stacks): nil
    case .samples, .overflows: .lostSamples
    case .tasks: .lostTaskRecords
    case .accounts: .lostThreadTimes
    case .trace, .wakeUps: .lostEvents
    case .probes: .lostSignposts
    }
  }

  var holdsTaskRecords: Bool { self == .samples || self == .tasks || self == .accounts }
}

/// The rings of sampled events, by the layout of their records.
package enum OverflowRing: Sendable {
  case fixedPeriod, varyingPeriod
  /// An event that samples every occurrence has a small record for each, and a stack for as many as fit.
  case occurrences, stacks
}

/// The records that one ring held.
package final class RingLoad: SampleStore {
  let kind: RingKind
  /// -1 for a ring of no one CPU.
  let cpu: Int32
  let records: RecordBatch
  /// Set where the ring may have been full, to a time by which it had room again.
  let fullUntil: Nanoseconds?

  package init(_ records: RecordBatch, of kind: RingKind, cpu: Int32, emptiedAt time: Nanoseconds) {
    self.records = records
    self.kind = kind
    self.cpu = cpu
    fullUntil = records.wasFull ? time : nil
  }

  /// The time of its last record.
  var latest: Nanoseconds { records.entries.last?.time ?? .zero }

  package func sample(at index: Int) -> RawSample? {
    guard case .sample(let sample) = records[index]?.body else { return nil }
    return SampleFormat.native.sample(from: sample)
  }
}
