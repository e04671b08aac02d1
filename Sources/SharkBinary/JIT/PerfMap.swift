import SharkModel
import SharkSystem

/// A `perf-PID.map` file: lines of `START SIZE NAME`, with no times.
package final class PerfMap: JITList {
  package private(set) var refusal: String?
  private let home: JITHome
  private var file: GrowingFile?
  private var offset = 0
  private var lineCount = 0
  /// Set in the middle of a line that is longer than any name.
  private var skipsLine = false

  private static let byteOrderMark: [UInt8] = [0xEF, 0xBB, 0xBF]

  package init(in home: JITHome) { self.home = home }

  package func look() {
    if file == nil { open() } else if refusal != nil { return }
    if let fault = file?.look() { refuse("\(fault), so its JIT names were not used") }
  }

  package func next() -> JITEntry? {
    while refusal == nil, let line = nextLine() {
      if let code = Self.code(in: line) { return JITEntry(.load(code), at: nil) }
    }
    return nil
  }

  /// Nil where no whole line is left.
  private func nextLine() -> ArraySlice<UInt8>? {
    guard let window = file?.bytes(at: offset, count: Limits.nameBytes), !window.isEmpty else { return nil }
    guard offset < Limits.jitNameBytes, lineCount < Limits.jitPieces else {
      refuse("is too large, so later JIT code has no names")
      return nil
    }
    let end = window.firstIndex(of: UInt8(ascii: "\n"))
    guard end != nil || window.count == Limits.nameBytes else { return nil }
    var line = window[..<(end ?? window.endIndex)]
    let length = end == nil ? line.count : line.count + 1
    if offset == 0 && line.starts(with: Self.byteOrderMark) { line = line.dropFirst(Self.byteOrderMark.count) }
    offset += length
    lineCount += 1
    return exchange(&skipsLine, with: end == nil) ? [] : line
  }

  private static func code(in line: ArraySlice<UInt8>) -> JITCode? {
    let fields = line.split(maxSplits: 2) { $0 == UInt8(ascii: " ") || $0 == UInt8(ascii: "\t") }
    guard fields.count == 3, let start = number(fields[0]), let size = number(fields[1]),
      let range = Range(start: start, size: size), case let name = String(decoding: fields[2], as: UTF8.self).trimmed,
      !name.isEmpty
    else { return nil }
    return JITCode(name: name, range: range)
  }

  private static func number(_ text: ArraySlice<UInt8>) -> UInt64? {
    let hasPrefix = text.starts(with: "0x".utf8) || text.starts(with: "0X".utf8)
    return UInt64(String(decoding: hasPrefix ? text.dropFirst(2) : text, as: UTF8.self), radix: 16)
  }

  /// Anyone can write to `/tmp`, so the file must be a plain one of the process's user or of root.
  private func open() {
    let path = home.folder.path(to: home.mapName)
    guard let status = FileStatus(path: path, followingLinks: false) else { return }
    guard status.isRegular, status.owner == home.owner || status.owner == 0 else {
      return refuse("is not a plain file of the process's user, so its JIT names were not used")
    }
    guard status.modified >= home.started else {
      return refuse("is older than the process, so its JIT names were not used")
    }
    guard let opened = try? FileDescriptor(growingFile: path), (try? opened.status())?.isSameFile(as: status) == true
    else { return refuse("cannot be read, so its JIT names were not used") }
    file = GrowingFile(opened)
    refusal = nil
  }

  private func refuse(_ reason: String) { refusal = "/tmp/\(home.mapName) \(reason)." }
}
