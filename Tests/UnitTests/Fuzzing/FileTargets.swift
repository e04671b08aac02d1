import SharkModel
import SharkReport
import SharkSystem

@testable import SharkCommands
@testable import SharkSession

/// Files that hold a profile.
extension FuzzTarget {
  private static let commonCommands = [
    "report @", "report @ --view tree --format json", "report @ --format svg", "report @ --view samples --format csv",
    "report @ --view chart", "report @ --view processes", "report @ --by thread --granularity line", "info @",
    "merge @ @ --combine", "diff @ @", "export @ --format pprof", "export @ --format firefox",
    "export @ --format perfetto", "export @ --format speedscope",
  ]

  private static let sessionCommands =
    commonCommands
    + View.all.flatMap { view in
      ["text", "json", "svg"].map {
        "report @ --view \(view.name) \(view.name == "callers" ? "/./" : "") --format \($0)"
      }
    } + [
      "report @ --format html", "report @ --format folded --exact-stacks", "report @ --format markdown --by cpu",
      "report @ --all-branches --depth 3 --charge-system --flatten-recursion", "report @ --granularity address",
      "report @ --from 1ms --to 50ms --weight live-bytes", "report @ --weight peak-bytes", "report @ --where size>8",
      "report @ --equation e=count/2 --where count>0", "report @ --slower-than 1us", "report @ --errors --by name",
      "annotate @ main", "annotate @ main --asm", "diff @ @ --view tree --normalize", "diff @ @ --format svg",
      "report @ --by event", "query @",
    ]

  static func imported(_ name: String, seeds: @escaping @Sendable () -> [[UInt8]] = { [] }) -> FuzzTarget {
    FuzzTarget(name: name, uses: commonCommands.map { line -> Use in { try $0.run(line) } }, seeds: seeds)
  }

  /// A fuzzer cannot get past checksums and compression, so its input is the payloads, each after `@@` and its kind.
  static let session = FuzzTarget(
    name: "session",
    uses: sessionCommands.map { line -> Use in { try FuzzInput(framed($0.bytes)).run(line) } }
      + [{ try FuzzInput(SessionFormat.preamble + $0.bytes).run("info @") } as Use]
      + statements.map { sql -> Use in { try FuzzInput(framed($0.bytes)).run(["query", "@", sql]) } }
      + viewerRequests.map { request -> Use in { try ask(request, ofSessionIn: FuzzInput(framed($0.bytes))) } },
    seeds: {
      try sampleSessions.map { path in
        let file = try FileDescriptor(path: path)
        let reader = try ChunkReader(file, name: path, after: [], holdsAll: true)
        var (offset, bytes) = (SessionFormat.preamble.count, [UInt8]())
        while let place = try reader.place(at: offset) {
          bytes += try separator + place.kind.letters.utf8 + reader.decode(place) { Array($0.rest) }
          offset = place.end
        }
        return bytes
      }
    })

  // With no command behind them, the readers see several times as many inputs a second.
  static let sessionReader = FuzzTarget(
    name: "session-reader", uses: [{ try read(FuzzInput(framed($0.bytes))) }], seeds: session.seeds)
  static let perfDataReader = FuzzTarget(name: "perf-data-reader", uses: [{ try read($0) }])

  private static func read(_ input: FuzzInput) throws {
    _ = try InputFile.read(input.path, search: SymbolSearch())
    withExtendedLifetime(input) {}
  }

  private static let separator = Array("@@\n@@".utf8)

  private static func framed(_ bytes: [UInt8]) throws -> [UInt8] {
    let zstd = Zstandard()
    let starts = bytes.indices.filter { bytes[$0] == separator[0] && bytes[$0...].starts(with: separator) }
    return try zip(starts, starts.dropFirst() + [bytes.count]).reduce(into: SessionFormat.preamble) { file, part in
      let chunk = bytes[part.0..<part.1].dropFirst(separator.count)
      let kind = ChunkKind(String(decoding: chunk.prefix(4), as: UTF8.self))
      file += try Chunk(kind, Array(chunk.dropFirst(4)), isRequired: false).encoded(with: zstd)
    }
  }
}
