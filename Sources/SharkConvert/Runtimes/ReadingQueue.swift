import SharkModel
import SharkRuntimes

/// A thread's Python frames or Swift tasks, as they were read beside one of the kernel's samples.
package struct SampleReading: Sendable {
  /// Where its time stamp stands to that of its sample.
  package enum Order: Sendable {
    case before, same, after
    /// After, but the reading before it was lost, so it cannot be shown to be the first after any sample.
    case afterLoss
  }

  let time: Nanoseconds
  let order: Order
  let programCounter: UInt64
  let stackPointer: UInt64
  /// Nil where the chain was broken.
  var found: RuntimeReading?

  package init(time: Nanoseconds, order: Order, programCounter: UInt64, stackPointer: UInt64, found: RuntimeReading?) {
    self.time = time
    self.order = order
    self.programCounter = programCounter
    self.stackPointer = stackPointer
    self.found = found
  }
}

/// Pairs readings with samples. A sample's reading is its neighbour in time on its CPU, and has the same registers.
package final class ReadingQueue {
  /// Each CPU's, in time order.
  private var waiting: [Int32: ArraySlice<SampleReading>] = [:]

  /// Between a reading and its sample there is at most a call chain to take; the other way round, a stack to copy.
  private static let longestLead = Nanoseconds.microseconds(100)
  private static let longestLag = Nanoseconds.milliseconds(2)

  package init() {}

  package func add(_ reading: SampleReading, onCPU cpu: Int32) { waiting[cpu, default: []].append(reading) }

  /// Ask for each CPU's samples in time order.
  package func reading(forSampleAt time: Nanoseconds, onCPU cpu: Int32, programCounter: UInt64?, stackPointer: UInt64?)
    -> RuntimeReading?
  {
    guard !waiting.isEmpty, var readings = waiting.removeValue(forKey: cpu) else { return nil }
    defer { if !readings.isEmpty { waiting[cpu] = readings } }
    func fits(_ reading: SampleReading) -> Bool {
      reading.programCounter == programCounter && reading.stackPointer == stackPointer
    }
    var previous: SampleReading?
    while let first = readings.first, first.time <= time { previous = readings.popFirst() }
    if let previous, fits(previous) {
      if previous.time == time { return previous.found }
      if previous.order == .before && time - previous.time < Self.longestLead { return previous.found }
    }
    guard let next = readings.first, next.order == .after, next.time - time < Self.longestLag, fits(next) else {
      return nil
    }
    return next.found
  }

  /// No sample from before `time` is still to come.
  package func discard(before time: Nanoseconds) {
    waiting = waiting.compactMapValues { readings in
      let kept = Array(readings.drop { $0.time < time - Self.longestLead })
      return kept.isEmpty ? nil : kept[...]
    }
  }
}
