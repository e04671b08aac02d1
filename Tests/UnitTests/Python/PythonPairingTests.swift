import Testing

@testable import SharkCollector
@testable import SharkConvert
@testable import SharkModel
@testable import SharkRuntimes

struct PythonPairingTests {
  private let frame = PythonLink(value: 1, offset: 0, kind: 0)
  private let ownEntry = PythonLink(value: 1, offset: 0, kind: 2)

  private func entry(at address: UInt64) -> PythonLink { PythonLink(value: address, offset: 0, kind: 1) }

  /// The native frame at depth N has the addresses from 100 N.
  private func depths(_ links: [PythonLink], among evaluators: [Int], isWhole: Bool = true) -> [Int?]? {
    let frames = evaluators.map { Interleaving.Evaluator(depth: $0, extent: UInt64(100 * $0)..<UInt64(100 * $0 + 100)) }
    return Interleaving.groups(of: links, among: frames, isWhole: isWhole)?.map(\.depth)
  }

  @Test func entriesMustLieInTheirEvaluatorsFrames() {
    let links = [frame, frame, entry(at: 250), frame, entry(at: 550)]
    #expect(depths(links, among: [2, 5]) == [2, 5])
    #expect(depths(links, among: [0, 2, 5]) == [2, 5])
    #expect(depths(links, among: [2], isWhole: false) == [2, nil])
    for evaluators in [[2], [2, 4], [3, 5], [0, 1, 2, 5]] { #expect(depths(links, among: evaluators) == nil) }
    #expect(depths([frame], among: [0]) == nil && depths([], among: [0]) == nil)
  }

  @Test func withoutAddressesTheCountsMustAgree() {
    #expect(depths([ownEntry, ownEntry], among: [3, 6]) == [3, 6])
    #expect(depths([ownEntry, ownEntry], among: [0, 3, 6]) == [3, 6])
    #expect(depths([ownEntry, ownEntry], among: [2, 3, 6]) == nil && depths([ownEntry, ownEntry], among: [3]) == nil)
  }

  /// For each sample, the time of the reading that it gets. Times are in microseconds.
  private func pairs(_ samples: [Int64], _ readings: [(Int64, SampleReading.Order)], stackPointer: UInt64 = 2)
    -> [Int64?]
  {
    let queue = ReadingQueue()
    for (time, order) in readings {
      let reading = SampleReading(
        time: .microseconds(time), order: order, programCounter: 1, stackPointer: 2,
        found: .python([entry(at: UInt64(time))]))
      queue.add(reading, onCPU: 0)
    }
    return samples.map {
      queue.reading(forSampleAt: .microseconds($0), onCPU: 0, programCounter: 1, stackPointer: stackPointer)?
        .pythonLinks.map { Int64($0[0].value) }
    }
  }

  @Test func aSampleNeverGetsItsNeighboursReading() {
    #expect(pairs([10, 21], [(20, .after), (30, .after)]) == [20, 30])
    #expect(pairs([10, 21], [(30, .afterLoss)]) == [nil, nil])
    #expect(pairs([10, 20, 30], [(9, .before), (29, .before)]) == [9, nil, 29])
    #expect(pairs([10, 20, 30], [(20, .same)]) == [nil, 20, nil])
    #expect(pairs([10], [(11, .after)], stackPointer: 3) == [nil] && pairs([10], [(9000, .after)]) == [nil])
  }

  @Test func aSlowPreemptionIsRefused() {
    var judge = PreemptionJudge()
    let delays: [Int64] = [20, 22, 19, 25, 90, 21, 1000, -1]
    #expect(
      delays.map { judge.accepts(delay: .microseconds($0)) } == [true, true, true, true, false, true, false, false])
  }
}
