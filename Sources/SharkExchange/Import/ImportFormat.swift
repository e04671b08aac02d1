import SharkModel
import SharkSystem

/// The formats that can be imported, and how the start of a file shows which it has.
enum ImportFormat {
  case perfData, pprof, gperftoolsCPU, flightRecording
  case perfScript, callgrind, gperftoolsHeap, json
  /// It has no mark, so its reader decides by all of the lines.
  case folded

  static let bytesToKnowOne = 1 << 16

  /// Nil for a binary file of no known format. It throws for a format that is known, and not read.
  init?(of start: [UInt8], name: String) throws(Failure) {
    let text = TextDecoding.utf8(from: start)
    if PerfFile.isOne(start) {
      self = .perfData
    } else if FlightRecording.isOne(start) {
      self = .flightRecording
    } else if GperftoolsCPUImport.isOne(start) {
      self = .gperftoolsCPU
    } else if Self.isText(text) {
      self = try Self.format(ofText: text, name: name)
    } else if PprofImport.mayBeOne(start) {
      self = .pprof
    } else {
      return nil
    }
  }

  /// A message of pprof may start like text, but does not go on so.
  private static func isText(_ start: [UInt8]) -> Bool {
    let head = start.prefix(4096)
    let controlCodes = head.count { $0 < 9 || (14..<27).contains($0) }
    return !head.isEmpty && controlCodes * 100 <= head.count && !head.contains(0)
  }

  private static func format(ofText text: [UInt8], name: String) throws(Failure) -> ImportFormat {
    let mostLines = 50
    let lines = text.withUnsafeBytes { text in
      Array(TextLines(text).lazy.map { $0.line.trimmed }.filter { !$0.isEmpty }.prefix(mostLines).map(\.text))
    }
    let content = lines.filter { !$0.hasPrefix("#") }
    if let foreign = ForeignFormat(ofLines: content) { throw foreign.refusal(of: name) }
    if JSONImport.isOne(text) { return .json }
    if GperftoolsHeapImport.isOne(content) { return .gperftoolsHeap }
    if CallgrindImport.isOne(content) { return .callgrind }
    return PerfScriptImport.isOne(text) ? .perfScript : .folded
  }
}
