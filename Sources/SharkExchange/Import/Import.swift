import SharkModel
import SharkSystem

/// Another tool's file, as a session.
package struct Import {
  package var session: Session
  /// The lines that were skipped, each with its number and the reason.
  package var badLines: [(number: Int, reason: String)] = []
  /// Why it may not hold all that was recorded, to follow the file's name.
  package var damage: String?

  static let formats =
    "Shark reads its own sessions, perf.data, the text of 'perf script', pprof and folded stacks (main;parse;read 12), each also gzipped."

  init(_ session: Session, badLines: [(number: Int, reason: String)] = [], damage: String? = nil) {
    self.session = session
    self.badLines = badLines
    self.damage = damage
  }

  /// The format is known by the content. `stream` has been decompressed.
  package init(_ stream: ByteStream, name: String, search: SymbolSearch) throws(Failure) {
    let start = Array(stream.peek(1 << 16))
    let head = TextDecoding.utf8(from: start)
    // A message of pprof may start like text, but does not go on so.
    let isText =
      head.prefix(4096).count { $0 < 9 || (14..<27).contains($0) } * 100 <= min(head.count, 4096)
      && !head.prefix(4096).contains(0)
    if PerfFile.isOne(start) {
      self = try PerfDataImport.read(stream, name: name, search: search)
    } else if start.isEmpty || !(isText || PprofImport.mayBeOne(start)) {
      throw Self.unknown(name, because: stream.damage ?? (start.isEmpty ? "it is empty" : "its format is unknown"))
    } else {
      var bytes: [UInt8] = []
      guard stream.drain(limit: Limits.importBytes, to: { bytes += $0 }) else {
        throw Failure("cannot import \(name): it is over 4 GiB.", "Split it, and merge the sessions.")
      }
      try stream.refuseExcess(name: name)
      // The last line of a cut stream may have lost some digits, or half a word.
      if isText && stream.damage != nil { bytes.removeLast(bytes.count - (bytes.lastIndex(of: 0x0A) ?? 0)) }
      if !isText {
        self = try PprofImport.read(bytes, name: name, search: search)
      } else if PerfScriptImport.isOne(head) {
        self = try PerfScriptImport.read(TextDecoding.utf8(from: bytes), name: name)
      } else {
        let folded = try FoldedImport(bytes, name: name)
        self.init(folded.session, badLines: folded.badLines)
      }
    }
    session.combineKindsOfCore()
    damage = stream.damage.map { "ends early: \($0)" } ?? damage
    session.runs[0].ledger.raise(.skippedLines, to: Int64(badLines.count))
    session.runs[0].sharkVersion = sharkVersion
    if session.runs[0].subject.isEmpty { session.runs[0].subject = name.baseName }
    for series in session.series {
      guard
        series.events.weights.allSatisfy({ $0.reduce(0) { min($0 + $1, Limits.totalWeight + 1) } <= Limits.totalWeight }
        )
      else {
        throw Failure("cannot import \(name): its weights add up to over 2^61.", "The file is probably damaged.")
      }
    }
  }

  static func unknown(_ name: String, because reason: String) -> Failure {
    Failure("cannot import \(name): \(reason).", formats)
  }
}
