import Glibc
import SharkBinary
import SharkModel
import SharkSystem

@testable import SharkConvert

/// The bytes of a jitdump.
enum DumpBytes {
  static func header(isV8: Bool = false, flags: UInt64 = 0) -> [UInt8] {
    words(UInt32(0x4A69_5444), 1, 40, 62, isV8 ? 0xDEAD_BEEF : 0, 1) + words(0, flags)
  }

  static func load(_ name: String, at start: UInt64, code: [UInt8], index: UInt64 = 0, time: Int64 = 1) -> [UInt8] {
    record(0, time: time, words(0, start, start, UInt64(code.count), index) + name.utf8 + [0] + code)
  }

  static func move(index: UInt64, from old: UInt64, to new: UInt64, size: UInt64, time: Int64) -> [UInt8] {
    record(1, time: time, words(0, new, old, new, size, index))
  }

  static func lines(at start: UInt64, _ entries: [(address: UInt64, line: UInt32, file: [UInt8])]) -> [UInt8] {
    var body = words(start, UInt64(entries.count))
    for entry in entries { body += words(entry.address) + words(entry.line, 1) + entry.file + [0] }
    return record(2, time: 1, body + [0, 0, 0])
  }

  static func record(_ kind: UInt32, time: Int64, _ body: [UInt8]) -> [UInt8] {
    words(kind, UInt32(16 + body.count)) + words(time) + body
  }

  private static func words<Word: FixedWidthInteger>(_ values: Word...) -> [UInt8] {
    values.reduce(into: []) { $0.append(littleEndian: $1) }
  }
}

/// A process's perf map and jitdump, with a recorder that follows them on a clock of the test's.
final class FakeRuntime {
  let shared = JITCatalog.Shared()
  let process: JITProcess
  /// The time at which the recorder looks at the files.
  var clock = Nanoseconds.zero
  private(set) var code: [MachineCode] = []
  private let folder: String
  private let map: FileDescriptor
  private let dump: FileDescriptor
  private let frames = JITFrames()
  private var frameCount = 0

  init(hasDump: Bool = true, isOnOurClock: Bool = true) throws {
    folder = try Files.createPrivateFolder()
    map = try FileDescriptor(path: folder + "/perf-1.map", flags: O_WRONLY | O_CREAT)
    dump = try FileDescriptor(path: folder + "/jit-1.dump", flags: O_RDWR | O_CREAT)
    weak var runtime: FakeRuntime?
    shared.clock = { runtime?.clock ?? .never }
    process = JITProcess(home: JITHome(pid: 1, in: folder), shared: shared)
    if hasDump { process.use(JITDump(dump, name: "jit-1.dump", isOnOurClock: isOnOurClock)) }
    runtime = self
  }

  deinit { Files.removeFlatFolder(folder) }

  func writeMap(_ bytes: some Sequence<UInt8>) throws { try map.write(Array(bytes)) }
  func writeDump(_ bytes: some Sequence<UInt8>) throws { try dump.write(Array(bytes)) }

  func sample(_ address: UInt64, at time: Int64) -> FrameID {
    shared.now = Nanoseconds(time)
    clock = max(clock, shared.now)
    let frame = frames.frame(at: RuntimeAddress(address), in: process, orUse: FrameID(frameCount))
    frameCount = max(frameCount, frame.index + 1)
    return frame
  }

  func flush() {
    var update = SessionUpdate()
    _ = frames.flush(into: &update)
    code += update.code
  }

  /// As of the last flush.
  func location(of frame: FrameID) -> SourceLocation? { frames.location(of: frame) }

  /// Samples each address now, and flushes.
  func locations(at addresses: [UInt64], time: Int64) -> [SourceLocation] {
    let sampled = addresses.map { sample($0, at: time) }
    flush()
    return sampled.compactMap(location)
  }

  func name(at address: UInt64, time: Int64) -> String? { locations(at: [address], time: time).first?.function.name }
}
