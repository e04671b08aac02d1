import SharkModel
import SharkSystem
import Testing

@testable import SharkExchange

@Suite struct FoldedImportTests {
  static let clean = "main;do work;é 3\nmain;do work;é 4\nmain 1\n"

  static func utf16(_ text: String, littleEndian: Bool) -> [UInt8] {
    text.utf16.flatMap { littleEndian ? [UInt8($0 & 0xFF), UInt8($0 >> 8)] : [UInt8($0 >> 8), UInt8($0 & 0xFF)] }
  }

  @Test(arguments: [
    Array(clean.utf8), Array(clean.dropLast().utf8), Array(clean.replacing("\n", with: "\r\n").utf8),
    Array(clean.replacing("\n", with: "\r").utf8),
    Array(("\u{FEFF}" + clean).utf8), Array(("# a comment 5\n\n// another\n  \n" + clean).utf8),
    Array(clean.replacing(" 3", with: "\t3  ").utf8),
    utf16("\u{FEFF}" + clean, littleEndian: true), utf16("\u{FEFF}" + clean, littleEndian: false),
    utf16(clean, littleEndian: true),
  ])
  func aFileAsPeopleSaveItReadsLikeACleanOne(bytes: [UInt8]) throws {
    let result = try imported(bytes)
    #expect(try result.session.folded() == ["main 1", "main;do work;é 7"])
    #expect(result.skipped.count == 0)
  }

  @Test func badLinesAreNamedByNumberAndCounted() throws {
    let result = try imported(Array("a 1\r\n\r\nb\r\nc -1\r\nd nan\r\ne 2\r\nf 3".utf8))
    #expect(result.skipped.first.map(\.number) == [3, 4, 5])
    #expect(result.session.sampleCount == 6)
    #expect(result.session.runs[0].ledger[.skippedLines] == 3)
  }

  @Test func weightsAsOtherProgramsPrintThem() throws {
    #expect(try Session(folded: "a;b 1e+06\na;c 250.0\n 10").folded() == ["[no stack] 10", "a;b 1000000", "a;c 250"])
    let seconds = try Session(folded: "a;b 0.25\na;c 0.003\na;b 1.5").mainSeries
    #expect(seconds.defaultColumn.name == "millionths" && seconds.events.weights == [[2, 0], [1_750_000, 3000]])
  }

  @Test func roundingKeepsTheSum() {
    var generator = SeededGenerator(state: 26)
    let values = (0..<1000).map { _ in Double.random(in: 0..<3, using: &generator) }
    let rounded = values.compactMap { Weight($0) }.rounded
    #expect(Double(rounded.reduce(0, +)) == values.reduce(0, +).rounded())
    #expect(zip(values, rounded).allSatisfy { abs($0 - Double($1)) < 1 })
  }

  @Test func aDifferenceHasTwoWeightsOnEveryLine() throws {
    let difference = try Session(folded: "a;b 10 30\na;c 5 0")
    #expect(try difference.folded() == ["a;b 30"] && difference.mainSeries.events.weights[1] == [10, 5])
    #expect(try Session(folded: "a;worker 1 30\na;c 5").folded() == ["a;c 5", "a;worker 1 30"])
  }

  @Test func onlyALibrarysBacktickIsOne() throws {
    let names = ["List`1.Add", "Select``2", "a::`anonymous namespace'::f", "Dictionary`2[T].Get"]
    let session = try Session(folded: names.joined(separator: ";") + ";corlib`List`1.Grow;libc.so`0x12 1")
    #expect(session.names.functions.map(\.name) == names + ["List`1.Grow", "0x12"])
  }

  @Test func namesThatDifferOnlyInBadBytesStayApart() throws {
    let bytes = Array("a;f".utf8) + [0xE9] + " 1\na;f".utf8 + [0xE8] + " 2\n".utf8
    #expect(try imported(bytes).session.folded() == [#"a;f\xe8 2"#, #"a;f\xe9 1"#])
  }

  @Test func whatIsNotFoldedIsRefused() {
    #expect(failure { try Session(folded: "") }.contains("no stack"))
    #expect(failure { try Session(folded: "a 2305843009213693952\nb 1") }.contains("by line 2"))
    #expect(failure { try Session(folded: "hello world") }.contains("line 1"))
    #expect(failure { try Session(folded: "a 9223372036854775807\nb 99999999999999999999") }.contains("2^61"))
  }

  static let data = projectRoot + "/../shared/data/speedscope"

  @Test(
    .enabled(if: FileStatus(path: data) != nil, "the public profiles are absent"),
    arguments: ["", "-crlf", "-utf16-le", "-utf16-be", "-with-invalids"])
  func publicFilesHaveTheirKnownWeight(variant: String) throws {
    let imported = try Import(
      ByteStream(try Files.openInput("\(Self.data)/simple\(variant).txt")), name: "simple", search: SymbolSearch())
    #expect(imported.session.sampleCount == 14)
    #expect(imported.skipped.first.map(\.number) == (variant == "-with-invalids" ? [8] : []))
  }
}
