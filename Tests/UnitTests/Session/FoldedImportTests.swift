import SharkExchange
import SharkModel
import SharkSystem
import Testing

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
    let imported = try FoldedImport(bytes, name: "test")
    #expect(try imported.session.folded() == ["main 1", "main;do work;é 7"])
    #expect(imported.badLines.isEmpty)
  }

  @Test func badLinesAreNamedByNumberAndCounted() throws {
    let imported = try FoldedImport(Array("a 1\r\n\r\nb\r\nc -1\r\nd 1.5\r\n; 2\r\ne 2".utf8), name: "test")
    #expect(imported.badLines.map(\.number) == [3, 4, 5, 6])
    #expect(imported.session.sampleCount == 3)
    #expect(imported.session.runs[0].ledger[.skippedLines] == 4)
  }

  @Test func whatIsNotFoldedIsRefused() {
    #expect(failure { try Session(folded: "") }.contains("no stack"))
    #expect(failure { try Session(folded: "a 2305843009213693952\nb 1") }.contains("by line 2"))
    #expect(failure { try Session(folded: "hello world") }.contains("line 1"))
    #expect(failure { try FoldedImport([0x7F, 0x45, 0, 0, 0, 1], name: "x") }.contains("not text"))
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
    #expect(imported.badLines.map(\.number) == (variant == "-with-invalids" ? [8] : []))
  }
}
