import SharkCode
import SharkModel
import SharkSession
import Testing

@testable import SharkConvert

/// What a jitdump holds, and the names in it.
@Suite struct JITFormatTests {
  private static let bytes = [UInt8](repeating: 0x90, count: 16)
  private static let script = "/home/somebody/app/main.js"

  private func places(of name: String, _ entries: [(UInt64, UInt32, [UInt8])]) throws -> [String] {
    let runtime = try FakeRuntime()
    try runtime.writeDump(
      DumpBytes.header(isV8: true) + DumpBytes.lines(at: 0x7F00_1000, entries.map { (0x7F00_1040 + $0, $1, $2) })
        + DumpBytes.record(4, time: 1, [1, 2, 3]) + DumpBytes.load(name, at: 0x7F00_1000, code: Self.bytes))
    return runtime.locations(at: [0, 4, 8, 12].map { 0x7F00_1000 + $0 }, time: 10).map { "\($0.file):\($0.line)" }
  }

  @Test func v8sLinesAreShiftedBackAndMayRepeatAFile() throws {
    let entries: [(UInt64, UInt32, [UInt8])] = [
      (4, 3, Array("file:///my%20app/a.mjs".utf8)), (8, 5, [0xFF]), (12, 9, Array("/lib.js".utf8)),
    ]
    #expect(try places(of: "JS:*f /a.js:1:1", entries) == [":0", "/my app/a.mjs:3", "/my app/a.mjs:5", "/lib.js:9"])
    #expect(try places(of: "JS:^f /a.js:1:1", entries) == [":0", ":0", ":0", ":0"])
  }

  @Test func aFileNameThatNode20SpoiledIsKnownOnlyIfItIsTheFunctionsOwn() throws {
    func spoiled(_ path: String) -> [UInt8] {
      [0xBF, 0xF7, 0xC3, 5, 0, 0, 0, 0] + Array(1...8) + path.utf8.dropFirst(16)
    }
    let other = "/home/somebody/app/util.js"
    let entries: [(UInt64, UInt32, [UInt8])] = [
      (0, 3, spoiled(Self.script)), (4, 4, spoiled(other)), (8, 5, spoiled("/short.js")), (12, 6, spoiled(Self.script)),
    ]
    #expect(
      try places(of: "JS:*f \(Self.script):1:1", entries) == ["\(Self.script):3", ":0", ":0", "\(Self.script):6"])
  }

  @Test func aDumpIsReadTheSameWhereverItsWritesEnd() throws {
    let whole = DumpBytes.header() + DumpBytes.load("f", at: 0x1000, code: Self.bytes)
    for count in 0..<whole.count {
      let runtime = try FakeRuntime()
      try runtime.writeDump(whole.prefix(count))
      let frame = runtime.sample(0x1000, at: 10)
      runtime.flush()
      #expect(runtime.location(of: frame)?.function.name == "[jit]")
      try runtime.writeDump(whole.dropFirst(count))
      runtime.flush()
      #expect(runtime.location(of: frame)?.function.name == "f" && runtime.shared.warnings.isEmpty)
    }
  }

  @Test func damageIsToldAndLaterSamplesHaveNoName() throws {
    let good = DumpBytes.header() + DumpBytes.load("f", at: 0x1000, code: Self.bytes)
    let cases: [([UInt8], String)] = [
      (good + [UInt8](repeating: 0, count: 16), "is damaged after byte"), (Array(good.dropFirst(4)), "not a jitdump"),
      (good + DumpBytes.record(0, time: 2, [1]), "is damaged before byte"),
      (good.prefix(4).reversed() + good.dropFirst(4), "big-endian"),
      (good.prefix(4) + [9] + good.dropFirst(5), "version 9"),
    ]
    for (bytes, cause) in cases {
      let runtime = try FakeRuntime()
      try runtime.writeDump(bytes)
      #expect(runtime.name(at: 0x1000, time: 10) == "[jit]")
      #expect(runtime.shared.warnings.contains { $0.has(cause) }, "\(runtime.shared.warnings)")
    }
  }

  @Test func tiersAreOneFunction() {
    let tiers = ["~", "^", "+", "*", "o+", "o*", "*'", "+'", ""].map {
      Function(jitName: "JS:\($0)open /a b/c.js:4:15")
    }
    #expect(tiers.allSatisfy { $0.name == "open /a b/c.js:4:15" && $0.file == "/a b/c.js" && $0.line == 4 })
    #expect(Function(jitName: "JS:* node:fs:1:1").name == "(anonymous) node:fs:1:1")
    #expect(Function(jitName: "void [a] B::C(int32[])[QuickJitted]").name == "void [a] B::C(int32[])")
  }

  @Test func aShortNameMatchesWhole() {
    func answers(_ name: String, _ short: String) -> Bool { JITName(name).answers(to: short) }
    #expect(["/a.js:1:2", "file:///a.mjs:1:2", "node:fs:3", ":3:24"].allSatisfy { answers("grind \($0)", "grind") })
    #expect(!answers("grind2 /a.js:1:2", "grind") && !answers("made at run time", "made"))
    #expect(answers("get size /a.js:1:2", "get size") && !answers("get size /a.js:1:2", "get"))
    let method = "void [app] Shop.Cart::Total(int32)"
    #expect(["Total", "Cart::Total", "Shop.Cart::Total"].allSatisfy { answers(method, $0) })
    #expect(!["otal", "art::Total", "Cart"].contains { answers(method, $0) })
  }

  @Test func codeThatWasReplacedByItsNamesakeIsNotShown() throws {
    var session = try Session(folded: "f 1")
    session.frames[0] = Frame(.generated, address: FileAddress(0x1000))
    var image = Image(path: "[jit]", kind: .jit)
    image.architecture = .amd64
    func store(_ name: String, _ bytes: [UInt8]) throws -> [UInt8] {
      var code = MachineCode(image: image, start: FileAddress(0x1000), bytes: bytes)
      code.places = [(0, [SourceLocation(Function(name: name))])]
      session.code.append(code)
      let read = try SessionFile(bytes: session.encoded).session
      return try CodeFinder(read, search: SymbolSearch(), withLines: true).function(around: FrameID(0)).code.bytes
    }
    #expect(failure { try store("g", [0xCC]) }.has("did not have its code"))
    #expect(try store("f", [0xC3]) == [0xC3] && store("f", [0xC3]) == [0xC3])
    #expect(failure { try store("f", [0x90]) }.has("more than once"))
  }
}
