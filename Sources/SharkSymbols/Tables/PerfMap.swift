import SharkBinary
import SharkModel
import SharkSystem

/// The names of JIT code, from a `perf-PID.map` file: lines of `START SIZE NAME`, which the runtime keeps appending.
final class PerfMap {
  private let process: JITProcess
  private var file: FileDescriptor?
  private var offset = 0
  /// The latest last. An entry out of order moves all that follow it, so it goes only near the end of a table.
  private var tables = [RangeMap<String>()]
  private var lineCount = 0
  /// Why the file is not used, where there is one.
  private(set) var refusal: String?

  private static let sizeLimit = 512 << 20

  init(_ process: JITProcess) { self.process = process }

  func name(at address: RuntimeAddress) -> String? { tables.reversed().lazy.compactMap { $0[address]?.value }.first }

  /// Reads what has been appended. A later line replaces an earlier one, since runtimes reuse addresses.
  func refresh() {
    if file == nil { open() }
    while let block = try? file?.read(upTo: 1 << 20, at: offset), !block.isEmpty {
      guard offset < Self.sizeLimit, lineCount < Limits.perfMapLines, file?.isMostlyHoles == false else {
        refusal = "/tmp/\(process.fileName) is too large, so its later JIT names were not used."
        return
      }
      guard let lastBreak = block.lastIndex(of: UInt8(ascii: "\n")) else {
        if block.count < 1 << 20 { return }
        offset += block.count
        continue
      }
      for line in TextDecoding.utf8(from: Array(block[...lastBreak])).split(separator: UInt8(ascii: "\n")) {
        lineCount += 1
        add(line: String(decoding: line.prefix(Limits.nameBytes), as: UTF8.self).trimmed)
      }
      offset += lastBreak + 1
    }
  }

  private func add(line: String) {
    let fields = line.split(maxSplits: 2, whereSeparator: \.isWhitespace)
    func number(_ text: Substring) -> UInt64? {
      UInt64(text.lowercased().hasPrefix("0x") ? text.dropFirst(2) : text, radix: 16)
    }
    guard fields.count == 3, let start = number(fields[0]), let size = number(fields[1]), start &+ size > start else {
      return
    }
    if start < tables.last?.entries.dropLast(2048).last?.range.upperBound.value ?? 0 { tables.append(RangeMap()) }
    tables[tables.count - 1].insert(fields[2].trimmed, at: RuntimeAddress(start)..<RuntimeAddress(start + size))
  }

  /// Anyone can write to `/tmp`, so the file must be a plain one of the process's user or of root.
  private func open() {
    let path = "/proc/self/fd/\(process.directory.number)/\(process.fileName)"
    guard let status = FileStatus(path: path, followingLinks: false) else { return }
    guard status.isRegular, status.owner == process.owner || status.owner == 0 else {
      refusal = "/tmp/\(process.fileName) is not a plain file of the process's user, so its JIT names were not used."
      return
    }
    guard status.modified >= process.started else {
      refusal = "/tmp/\(process.fileName) is older than the process, so its JIT names were not used."
      return
    }
    guard status.size > 0 else { return }
    guard let opened = try? FileDescriptor(regularFile: path), (try? opened.status())?.isSameFile(as: status) == true
    else {
      refusal = "/tmp/\(process.fileName) cannot be read, or is mostly holes, so its JIT names were not used."
      return
    }
    (file, refusal) = (opened, nil)
  }
}
