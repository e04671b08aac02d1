import Testing

@testable import SharkModel
@testable import SharkRuntimes

struct PythonWalkerTests {
  @Test func aChainHasItsFramesEntriesAndLines() throws {
    let python = FakePython()
    let entry = python.push(nil)
    python.push("main")
    python.push("Shop.total")
    let chain = try #require(try python.walk())
    #expect(chain.links.map { chain.newCode[$0.value]?.name } == ["Shop.total", "main", nil])
    #expect(chain.links[2].value == entry && chain.links.map(\.isEntry) == [false, false, true])
    let code = try #require(chain.newCode[chain.links[0].value])
    #expect(code.file == "/a.py" && PythonLineTable(of: code, minor: 12).line(at: chain.links[0].offset) == 11)
  }

  @Test func aCyclicOrWildChainIsRefused() throws {
    let python = FakePython()
    python.push(nil)
    let root = python.push("main")
    python.push("middle")
    let leaf = python.push("leaf")
    for previous in [leaf, 1 << 40, .max] {
      python.set(previous, at: root + 8)
      #expect(try python.walk() == nil)
    }
  }

  @Test(arguments: [0, 1 << 40] as [UInt64]) func aHalfEnteredEvaluatorHasItsCallersChain(garbage: UInt64) throws {
    let python = FakePython()
    for name in [nil, "main", nil] { python.push(name) }
    python.set(garbage, at: python.cframe)
    let chain = try #require(try python.walk())
    #expect(chain.links.map { chain.newCode[$0.value]?.name } == ["main", nil])
  }

  @Test(arguments: 0..<4 as Range<UInt64>) func damagedMemoryGivesAChainOrNone(seed: UInt64) throws {
    var generator = SeededGenerator(state: seed)
    var outcomes: Set<Bool> = []
    for _ in 0..<100 {
      let python = FakePython()
      for name in [nil, "main", "a", nil, "b"] { python.push(name) }
      let size = UInt64(python.bytes.count)
      for _ in 0..<20 {
        let word = Bool.random(using: &generator) ? generator.next() : .random(in: 0..<size, using: &generator) & ~7
        python.set(word, at: .random(in: 0..<size, using: &generator) & ~7)
      }
      let chain = try python.walk()
      outcomes.insert(chain == nil)
      #expect(chain?.links.allSatisfy { !$0.isFrame || chain?.newCode[$0.value] != nil } != false)
    }
    #expect(outcomes.count == 2)
  }

  @Test func unknownVersionsAndBetasHaveNoLayout() {
    let beta = Array("xdebugpy".utf8) + [0xB1, 0, 14, 3]
    let release = Array("xdebugpy".utf8) + [0xF0, 0, 14, 3]
    #expect(PythonLayout(minor: 8, runtime: []) == nil && PythonLayout(minor: 15, runtime: release) == nil)
    #expect(PythonLayout(minor: 14, runtime: beta) == nil && PythonLayout(minor: 14, runtime: release) != nil)
  }

  @Test(arguments: [
    (9, [0, 1, 4, 127, 0, 3, 2, 0xFE] as [UInt8], [11, 11, 141, 139, 139] as [UInt32]),
    (10, [4, 1, 0, 127, 2, 3, 2, 0x80], [11, 11, 141, 0, 0]),
    (11, [0xD9, 1, 2, 0xE8, 0x44, 4, 0xF8, 0xF0, 5, 0, 1, 1], [11, 11, 141, 0, 139]),
  ])
  func eachFormatOfLineTable(minor: Int, table: [UInt8], lines: [UInt32]) {
    let decoded = PythonLineTable(of: PythonCode(name: "f", file: "", firstLine: 10, lineTable: table), minor: minor)
    #expect([0, 2, 4, 6, 8].map(decoded.line) == lines && decoded.line(at: -2) == 10)
  }
}
