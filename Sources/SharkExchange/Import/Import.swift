import SharkModel
import SharkSymbols
import SharkSystem

/// Another tool's file, as a session.
package struct Import {
  package var session: Session
  package var skipped = SkippedLines()
  /// Why it may not hold all that was recorded, to follow the file's name.
  package var damage: String?

  static let formats =
    "Shark reads its own sessions, perf.data, the text of 'perf script', pprof and folded stacks (main;parse;read 12), and the files of callgrind, gperftools, V8 (.cpuprofile), speedscope and Java Flight Recorder."

  init(_ session: Session, skipped: SkippedLines = SkippedLines(), damage: String? = nil) {
    self.session = session
    self.skipped = skipped
    self.damage = damage
  }

  /// The format is known by the content. `stream` has been decompressed.
  package init(_ stream: ByteStream, name: String, search: SymbolSearch) throws(Failure) {
    let start = Array(stream.peek(ImportFormat.bytesToKnowOne))
    guard let format = try ImportFormat(of: start, name: name) else {
      throw Self.unknown(name, because: stream.damage ?? (start.isEmpty ? "it is empty" : "its format is unknown"))
    }
    self = try Self.read(stream, as: format, name: name, search: search)
    session.combineKindsOfCore()
    damage = stream.damage.map { "ends early: \($0)" } ?? damage
    session.runs[0].ledger.raise(.skippedLines, to: Int64(skipped.count))
    session.runs[0].sharkVersion = sharkVersion
    if session.runs[0].subject.isEmpty { session.runs[0].subject = name.baseName }
    let columns = session.series.flatMap(\.events.weights)
    guard columns.allSatisfy({ $0.reduce(0, Weight.sum) <= Limits.totalWeight }) else {
      throw Failure("cannot import \(name): its weights add up to over 2^61.", "The file is probably damaged.")
    }
  }

  private static func read(_ stream: ByteStream, as format: ImportFormat, name: String, search: SymbolSearch)
    throws(Failure) -> Import
  {
    func bytes() throws(Failure) -> [UInt8] {
      var bytes: [UInt8] = []
      guard stream.drain(limit: Limits.importBytes, to: { bytes += $0 }) else {
        throw Failure("cannot import \(name): it is over 4 GiB.", "Split it, and merge the sessions.")
      }
      try stream.refuseExcess(name: name)
      return bytes
    }
    func lines() throws(Failure) -> [UInt8] {
      var text = TextDecoding.utf8(from: try bytes())
      // The last line of a cut stream may have lost some digits, or half a word.
      if stream.damage != nil { text.removeLast(text.count - (text.lastIndex(of: 0x0A) ?? 0)) }
      return text
    }
    let binaries = StoredBinaries(search, modified: try? stream.file?.status().modified)
    switch format {
    case .perfData: return try PerfDataImport.read(stream, name: name, search: search)
    case .flightRecording: return try FlightRecording.read(stream, name: name)
    case .pprof: return try PprofImport.read(try bytes(), name: name, search: search)
    case .gperftoolsCPU: return try GperftoolsCPUImport.read(try bytes(), name: name, binaries: binaries)
    case .gperftoolsHeap: return try GperftoolsHeapImport.read(try lines(), name: name, binaries: binaries)
    case .json: return try JSONImport.read(TextDecoding.utf8(from: try bytes()), name: name)
    case .callgrind: return try CallgrindImport.read(try lines(), name: name)
    case .perfScript: return try PerfScriptImport.read(try lines(), name: name)
    case .folded: return try FoldedImport.read(try lines(), name: name)
    }
  }

  static func unknown(_ name: String, because reason: String) -> Failure {
    Failure("cannot import \(name): \(reason).", formats)
  }

  /// For a file whose format is known. `format` has its article.
  static func damaged(_ name: String, format: String, because reason: String) -> Failure {
    Failure("cannot import \(name): it is \(format), but \(reason).", "Copy the file again, or record it again.")
  }
}
