/// The lists that a runtime keeps of its JIT code.
extension FuzzTarget {
  static let perfMap = FuzzTarget(
    name: "perf-map",
    uses: [{ input in try follow(input, hasDump: false) { try $0.writeMap($1) } }],
    seeds: texts("1000 20 JS:*main a.js:1\r\n0x1008 0x100 py::f:/a.py\nffffffffffffff00 ff last\n"))

  static let jitDump = FuzzTarget(
    name: "jitdump",
    uses: [{ input in try follow(input, hasDump: true) { try $0.writeDump($1) } }],
    seeds: {
      let lines = DumpBytes.lines(at: 0x1000, [(0x1040, 3, Array("file:///a%20.js".utf8)), (0x1050, 4, [0xFF])])
      let load = DumpBytes.load("JS:*f /a.js:1:1", at: 0x1000, code: Array(repeating: 0x90, count: 96), index: 1)
      let move = DumpBytes.move(index: 1, from: 0x1000, to: 0x1008, size: 96, time: 15)
      return [true, false].map { DumpBytes.header(isV8: $0) + lines + load + move }
    })

  /// The file grows in two steps, with samples after each.
  private static func follow(
    _ input: FuzzInput, hasDump: Bool, write: (FakeRuntime, ArraySlice<UInt8>) throws -> Void
  ) throws {
    let runtime = try FakeRuntime(hasDump: hasDump)
    let middle = input.bytes.count / 2
    for (time, half) in [(Int64(10), input.bytes[..<middle]), (20, input.bytes[middle...])] {
      try write(runtime, half)
      _ = runtime.locations(at: [0, 0x1010, .max], time: time)
    }
  }
}
