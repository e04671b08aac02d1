import SharkAnalysis
import SharkConvert
import SharkModel
import SharkPerf
import SharkSession
import Testing

@Suite struct HeapTests {
  /// Random calls on a few addresses, flushed at random, against a dictionary.
  @Test(arguments: 0..<10 as Range<UInt64>) func theWeightsAreThoseOfANaiveHeap(seed: UInt64) throws {
    var generator = SeededGenerator(state: seed)
    let pipeline = Pipeline()
    let tracker = HeapWriter(.all, in: pipeline)
    let heap = ProcessHeap()
    let thread = HeapThread(pipeline.tasks.entry(for: TaskID(pid: 1, tid: 1), at: .zero), heap: heap)
    var (live, levels) = ([UInt64: Int64](), [Int64]())
    let bytes = try sessionBytes { writer in
      _ = try writer.beginSegment()
      for step in 0..<3000 {
        let (address, time) = (UInt64.random(in: 1...500, using: &generator) * 16, Nanoseconds(Int64(step) * 10 + 5))
        if live.removeValue(forKey: address) != nil {
          tracker.release(address, in: heap, isTemporary: false, at: time)
        } else {
          live[address] = .random(in: 0...999, using: &generator)
          tracker.allocate(address, size: live[address] ?? 0, stack: .absent, by: thread, at: time)
        }
        levels.append(live.values.reduce(0, +))
        guard step == 2999 || Int.random(in: 0..<200, using: &generator) == 0 else { continue }
        var update = pipeline.takeOutput(after: time, isFinal: step == 2999, endingSegment: false).update
        update.runs = [(RunID(0), Run())]
        try writer.write(update)
      }
      try writer.finish()
    }
    let session = try SessionFile(bytes: bytes).session
    func total(_ weight: String, steps: Range<Int>) throws -> Int64 {
      var query = Query()
      (query.weight, query.scope.from, query.scope.to) = (
        weight, Nanoseconds(Int64(steps.lowerBound) * 10), Nanoseconds(Int64(steps.upperBound) * 10)
      )
      return try Profile(session, query).total
    }
    #expect(session.series.map(\.name) == ["allocations"])
    for end in [1, 700, 3000] {
      #expect(try total("live-bytes", steps: 0..<end) == levels[end - 1])
      #expect(try total("peak-bytes", steps: end / 2..<end) == levels[max(0, end / 2 - 1)..<end].max())
    }
  }
}
