import SharkModel
import Testing

/// Which code a sample is given, where addresses are reused.
@Suite struct JITTimingTests {
  private static let bytes = [UInt8](repeating: 0x90, count: 16)
  private static let reused = Function.reusedJITAddress.name

  enum Lists: CaseIterable {
    case promptDump, bufferedDump, mapAlone, dumpOnAnotherClock
    /// The runtime is killed with the end of its dump in its buffer.
    case mapAndCutDump
  }

  /// Functions come and go at a few overlapping addresses, and the recorder handles their samples in rounds.
  @Test(arguments: Lists.allCases, 0..<20) func noSampleGetsAnotherFunctionsName(lists: Lists, seed: Int) throws {
    var random = SeededGenerator(state: UInt64(seed))
    let runtime = try FakeRuntime(hasDump: lists != .mapAlone, isOnOurClock: lists != .dumpOnAnotherClock)
    let block = lists == .bufferedDump || lists == .mapAndCutDump ? 300 : 1
    var buffer = DumpBytes.header()
    var owners: [UInt64: String] = [:]
    var samples: [(frame: FrameID, truth: String)] = []
    var time: Int64 = 0
    for _ in 0..<60 {
      var round: [(address: UInt64, time: Int64, truth: String)] = []
      for _ in 0..<Int.random(in: 1...12, using: &random) {
        time += 10
        let address = 0x1000 + 8 * UInt64.random(in: 0..<12, using: &random)
        if let owner = owners[address], Int.random(in: 0..<8, using: &random) > 0 {
          round.append((address, time, owner))
          continue
        }
        let name = "f\(time)"
        let dead = [owners[address], owners[address + 8]]
        owners = owners.filter { !dead.contains($0.value) }
        owners[address] = name
        owners[address + 8] = name
        buffer += DumpBytes.load(name, at: address, code: Self.bytes, time: time)
        if lists == .mapAlone || lists == .mapAndCutDump {
          try runtime.writeMap("\(String(address, radix: 16)) 10 \(name)\n".utf8)
        }
      }
      try runtime.writeDump(buffer.dropLast(buffer.count % block))
      buffer = buffer.suffix(buffer.count % block)
      time += 10
      runtime.clock = Nanoseconds(time)
      samples += round.map { (runtime.sample($0.address, at: $0.time), $0.truth) }
      if Int.random(in: 0..<10, using: &random) == 0 { runtime.flush() }
    }
    if lists != .mapAndCutDump { try runtime.writeDump(buffer) }
    runtime.flush()
    let names = samples.map { runtime.location(of: $0.frame)?.function.name }
    let right = zip(names, samples).count { $0 == $1.truth }
    #expect(right + names.count { $0 == Self.reused } == samples.count)
    #expect(lists == .promptDump ? right == samples.count : right * 3 > samples.count)
  }

  @Test func aMoveTakesTheNameAndLinesAlong() throws {
    let runtime = try FakeRuntime()
    runtime.clock = Nanoseconds(100)
    try runtime.writeDump(
      DumpBytes.header() + DumpBytes.lines(at: 0x1000, [(0x1004, 7, Array("/a.c".utf8))])
        + DumpBytes.load("f", at: 0x1000, code: Self.bytes, index: 5, time: 10)
        + DumpBytes.move(index: 5, from: 0x1000, to: 0x2000, size: 16, time: 20)
        + DumpBytes.move(index: 6, from: 0x2000, to: 0x3000, size: 16, time: 30))
    #expect(runtime.locations(at: [0x1004, 0x2004], time: 15).map(\.function.name) == ["f", "[jit]"])
    #expect(runtime.locations(at: [0x1004, 0x2004], time: 25).map(\.line) == [0, 7])
    #expect(runtime.name(at: 0x1004, time: 26) == "[jit]")
    #expect(runtime.name(at: 0x3004, time: 35) == "[jit]")
    #expect(runtime.code.map(\.start.value) == [0x1000, 0x2000] && runtime.code.allSatisfy { $0.bytes == Self.bytes })
  }

  @Test func aMapThatIsWrittenAtExitNamesWhatItCan() throws {
    let runtime = try FakeRuntime(hasDump: false)
    let frames = [0x1000, 0x1008, 0x2000].map { runtime.sample($0, at: 10) }
    runtime.flush()
    runtime.clock = Nanoseconds(20)
    try runtime.writeMap("1000 10 first\r\nnot a line\n0x1008 0x10 second\n2000 10 same\n2000 20 same\n".utf8)
    runtime.flush()
    #expect(frames.map { runtime.location(of: $0)?.function.name } == ["first", Self.reused, "same"])
  }

  @Test func timesOfTheFutureAreNotBelieved() throws {
    let runtime = try FakeRuntime()
    try runtime.writeDump(DumpBytes.header() + DumpBytes.load("f", at: 0x1000, code: Self.bytes, time: 1 << 60))
    #expect(runtime.name(at: 0x1000, time: 10) == "f")
  }

  @Test(arguments: 0..<20) func aLargeRangeMapAgreesWithAPlainOne(seed: Int) {
    var random = SeededGenerator(state: UInt64(seed))
    var large = LargeRangeMap<Int>(partSize: 4)
    var plain = RangeMap<Int>()
    for value in 0..<300 {
      let start = UInt64.random(in: 0..<500, using: &random)
      let size = UInt64.random(in: 1...(value % 20 == 0 ? 200 : 6), using: &random)
      let range = RuntimeAddress(start)..<RuntimeAddress(start + size)
      let covered = plain.entries.filter { $0.range.overlaps(range) }
      #expect(Set(large.entries(in: range, limit: .max).map(\.value)) == Set(covered.map(\.value)))
      large.insert(value, at: range)
      plain.insert(value, at: range)
    }
    #expect((0..<700).map(RuntimeAddress.init).allSatisfy { large[$0] == plain[$0]?.value })
  }
}
