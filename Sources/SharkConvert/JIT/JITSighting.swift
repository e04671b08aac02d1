import SharkBinary
import SharkModel

/// One frame of JIT code: an address, over a stretch of time in which neither list was seen to change there.
///
/// V8 writes its perf map a line at a time and its jitdump in blocks, and loses the last block if it is killed. So the
/// dump decides, except where the map shows that the dump has yet to tell of a change.
struct JITSighting {
  let frame: FrameID
  let address: RuntimeAddress
  private let first: Nanoseconds
  var last: Nanoseconds
  /// The process's version when the lists were last asked.
  var version: Int
  /// What the frame has been named after; nil before its first flush.
  var shown: JITVerdict?
  private var dumped: JITVerdict
  private var mapped: JITVerdict
  private var latestMapped: JITCode?

  init(_ frame: FrameID, at address: RuntimeAddress, in process: JITProcess) {
    self.frame = frame
    self.address = address
    first = process.shared.now
    last = first
    version = process.version
    dumped = process.dumpTimeline?.verdict(at: address, time: first) ?? .unlisted
    mapped = process.mapTimeline?.verdict(at: address, time: first) ?? .unlisted
    latestMapped = process.mapTimeline?.latest(at: address)
  }

  func agrees(with other: JITSighting) -> Bool {
    dumped == other.dumped && mapped == other.mapped && latestMapped === other.latestMapped
  }

  mutating func take(_ change: CodeTimeline.LateChange) {
    guard change.range.contains(address), change.time <= last else { return }
    dumped = change.time <= first ? change.verdict : .ambiguous
  }

  /// The best answer by now.
  mutating func verdict(in process: JITProcess) -> JITVerdict {
    // Some runtimes write a list without times late, or only as they exit.
    if mapped == .unlisted, let map = process.mapTimeline { mapped = map.verdict(at: address, time: first) }
    guard let dump = process.dumpTimeline else { return mapped }
    if dumped == .unlisted && !dump.hasTimes { dumped = dump.verdict(at: address, time: first) }
    if dumped == .unlisted { return mapped }
    guard last > dump.knownUntil, let latestMapped else { return dumped }
    guard case .code(let code) = dumped, code.name == latestMapped.name, code.range == latestMapped.range else {
      return mapped
    }
    return dumped
  }
}
