import Testing

/// A short, seeded stand-in for `make fuzz`. A crash or a hang fails it.
@Test(arguments: ["jitdump", "perf-map"]) func aMutatedListOfJITCodeIsReadOrRefused(name: String) throws {
  let target = try #require(FuzzTarget.all.first { $0.name == name })
  let extremes: [UInt8] = [0, 1, 0x7F, 0x80, 0xFF]
  var random = SeededGenerator(state: 1)
  for seed in try target.seeds() {
    for _ in 0..<1000 {
      var bytes = seed
      for _ in 0..<Int.random(in: 1...3, using: &random) {
        let start = Int.random(in: bytes.indices, using: &random)
        let value = extremes.randomElement(using: &random) ?? 0
        for place in bytes.indices[start...].prefix(Int.random(in: 1...8, using: &random)) { bytes[place] = value }
      }
      for use in target.uses { try use(try FuzzInput(bytes)) }
    }
  }
}
