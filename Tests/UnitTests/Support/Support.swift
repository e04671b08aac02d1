import SharkAnalysis
import SharkExchange
import SharkModel
import SharkReport
import SharkSession
import SharkSystem
import Synchronization

/// SplitMix64, so that a property test sees the same cases in every run.
struct SeededGenerator: RandomNumberGenerator {
  var state: UInt64

  mutating func next() -> UInt64 {
    state &+= 0x9E37_79B9_7F4A_7C15
    var value = (state ^ (state >> 30)) &* 0xBF58_476D_1CE4_E5B9
    value = (value ^ (value >> 27)) &* 0x94D0_49BB_1331_11EB
    return value ^ (value >> 31)
  }
}

extension Session {
  init(folded text: String) throws {
    self = try FoldedImport.read(Array(text.utf8), name: "test").session
    runs[0].subject = "test"
  }

  /// With every event in memory.
  func loaded() throws -> Session {
    var whole = self
    whole.series = try series.map { try $0.loaded() }
    return whole
  }

  mutating func merge(_ other: Session) throws { self = try Session(merging: [self, other]) }

  /// The stacks after `steps`, as folded lines.
  func folded(_ steps: MiningStep...) throws -> [String] { try folded(steps) }

  func folded(_ steps: [MiningStep]) throws -> [String] {
    var query = Query()
    query.steps = steps
    return try report("folded", query).split(separator: "\n").map(String.init).sorted()
  }

  func report(
    _ name: String, _ query: Query = Query(), width: Int = 100, _ adjust: (inout ViewOptions) -> Void = { _ in }
  ) throws -> String {
    var (options, bytes) = (ViewOptions(), [UInt8]())
    adjust(&options)
    let (format, display) = (Format.all.filter { $0.name == name }[0], Display(width: width))
    let profile = try Profile(self, query, preferredWeight: format.preferredWeight)
    try format.render(try Report(profile, options, format: format, display: display), display: display) { bytes += $0 }
    return String(decoding: bytes, as: UTF8.self)
  }

  var encoded: [UInt8] { get throws { try sessionBytes { try $0.write(whole: self) } } }

  /// As a file with an index, whose chunks have a few events each.
  var indexed: [UInt8] { get throws { try sessionBytes(eventsPerChunk: 7) { try $0.write(whole: self) } } }
}

func sessionBytes(eventsPerChunk: Int? = nil, _ write: (SessionWriter) throws -> Void) throws -> [UInt8] {
  final class Buffer: Sendable { let bytes = Mutex<[UInt8]>([]) }
  let buffer = Buffer()
  try write(try SessionWriter(eventsPerChunk: eventsPerChunk) { piece in buffer.bytes.withLock { $0 += piece } })
  return buffer.bytes.withLock { $0 }
}

extension SessionFile {
  init(bytes: [UInt8]) throws {
    let file = try bytes.withUnsafeBytes { try FileDescriptor(holding: $0) }
    try self.init(try FileDescriptor(path: "/proc/self/fd/\(file.number)"), name: "test.shk")
    withExtendedLifetime(file) {}
  }
}

/// The words of the failure that `body` throws; empty if it throws none.
func failure(of body: () throws -> Any) -> String {
  do {
    _ = try body()
    return ""
  } catch {
    return (error as? Failure)?.description ?? "not a Failure: \(error)"
  }
}

let projectRoot = #filePath.directoryName.directoryName.directoryName.directoryName
