import SharkModel
import SharkPerf
import SharkUnwind

/// Collects the samples of the timer and of other events, and the rows of the counters, between two updates.
struct SampleLog {
  /// The stack of an occurrence whose own record is about to follow.
  private struct Held {
    let stack: StackID
    let place: [UInt64?]
    let time: Nanoseconds
  }

  private(set) var sampleCount = 0
  private(set) var firstSeriesCount = 0
  private var series: [Series]
  private let firstID: Int
  private var isDescribed = false
  private var held: [UInt64: Held] = [:]

  /// The series are numbered from `firstID`, and are known here by their place in the list.
  init(_ series: [Series], firstID: Int) { (self.series, self.firstID) = (series, firstID) }

  func index(of name: String) -> Int? { series.firstIndex { $0.name == name } }

  mutating func add(
    to index: Int, _ stack: StackID, count: Int = 1, weight: Int64, thread: ThreadID, cpu: Int32, at time: Nanoseconds
  ) {
    series[index].events.threads.append(thread)
    series[index].events.stacks.append(stack)
    series[index].events.times.append(time.count)
    series[index].events.cpus.append(cpu)
    series[index].events.weights[0].append(Int64(count))
    series[index].events.weights[1].append(weight)
    sampleCount += count
    if index == 0 { firstSeriesCount += count }
  }

  mutating func add(_ row: CounterRow, thread: ThreadID, at time: Nanoseconds) {
    guard let index = index(of: Series.countersName) else { return }
    series[index].events.threads.append(thread)
    series[index].events.stacks.append(.absent)
    series[index].events.times.append(time.count)
    series[index].events.durations.append((row.times.upperBound - row.times.lowerBound).count)
    for (column, value) in row.values.enumerated() { series[index].events.weights[column].append(value) }
    for (column, value) in row.details.enumerated() { series[index].events.details[column].append(value) }
  }

  mutating func hold(_ stack: StackID, of sample: PerfSample, for index: Int, thread: ThreadID, at time: Nanoseconds) {
    held[IndexMap.key(thread.rawValue, UInt32(index))] = Held(stack: stack, place: Self.place(of: sample), time: time)
  }

  /// The stack that was taken for this very occurrence, unless it was lost.
  mutating func takeStack(of sample: PerfSample, for index: Int, thread: ThreadID, at time: Nanoseconds) -> StackID? {
    held.removeValue(forKey: IndexMap.key(thread.rawValue, UInt32(index))).flatMap {
      time - $0.time < .milliseconds(1) && $0.place == Self.place(of: sample) ? $0.stack : nil
    }
  }

  private static func place(of sample: PerfSample) -> [UInt64?] {
    let registers = Registers(perfValues: sample.registers, mask: sample.registerMask)
    return [sample.address.value, registers[.programCounter], registers[.stackPointer]]
  }

  mutating func flush(into update: inout SessionUpdate) {
    for index in series.indices {
      let (id, full) = (SeriesID(firstID + index), series[index])
      series[index] = full.emptied
      if !isDescribed { update.series.append((id, series[index])) }
      update.events.append((id, full.events))
    }
    isDescribed = true
  }

  /// Stacks have new IDs in the next segment.
  mutating func endSegment() { held = [:] }
}
