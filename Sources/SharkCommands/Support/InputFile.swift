import SharkExchange
import SharkModel
import SharkSession
import SharkSystem

enum InputFile {
  /// Reads a session, or another tool's file. With `trustsName`, a `.shk` that is neither compressed nor a session is
  /// taken to be a damaged one.
  static func read(_ path: String, search: SymbolSearch, trustsName: Bool = true, for use: SessionFile.Use = .whole)
    throws(Failure) -> SessionFile
  {
    let name = path == "-" ? "standard input" : path
    if FileStatus(path: path)?.isDirectory == true && FileStatus(path: path + "/data.0") != nil {
      throw Failure(
        "\(path) is a folder, as 'perf record --threads' writes.",
        "Convert it with: perf script -i \(path.shellQuoted) | shark import - -o FILE")
    }
    let file = try Files.openInput(path)
    let start = try SessionFile.start(of: file, name: name)
    let isCompressed = start.starts(with: Inflater.gzipMagic) || start.starts(with: Inflater.zstdMagic)
    if start.isEmpty
      ? trustsName : SessionFile.isSession(start) || (trustsName && path.hasSuffix(".shk") && !isCompressed)
    {
      return try SessionFile(file, name: name, after: start, for: use)
    }
    let stream = ByteStream(file, after: start).decompressed
    if !stream.peek(8).isEmpty && SessionFile.isSession(stream.peek(8)) {
      return try SessionFile(try stream.seekable(name: name, limit: Limits.copyBytes), name: name)
    }
    let imported = try Import(stream, name: name, search: search)
    for (number, reason) in imported.skipped.first {
      Console.warn("\(name): skipped line \(number), which \(reason).")
    }
    if case let more = imported.skipped.count - imported.skipped.first.count, more > 0 {
      Console.warn("\(name): skipped \(more.counting("more line")).")
    }
    return SessionFile(
      imported: imported.session, name: name, byteCount: (try? Int(file.status().size)) ?? stream.offset,
      damage: imported.damage)
  }
}
