import Glibc
import SharkModel
import SharkSystem

/// Imports a file of Java Flight Recorder through the JDK's `jfr print`. Its text is read, as its JSON takes kilobytes for
/// each frame.
enum FlightRecording {
  /// A file is a row of chunks, each of which can be read alone.
  struct ChunkHeader {
    let size: Int
    let start: Nanoseconds
    let end: Nanoseconds

    static let size = 68
    private static let (sizePlace, startPlace, durationPlace, statePlace) = (8, 32, 40, 64)

    /// Nil for a chunk that is still being written, and for anything else.
    init?(_ bytes: UnsafeRawBufferPointer) {
      guard bytes.count >= Self.size, bytes.starts(with: magic), bytes[Self.statePlace] == 0 else { return nil }
      let numbers = [Self.sizePlace, Self.startPlace, Self.durationPlace].map {
        Int64(bigEndian: bytes.loadUnaligned(fromByteOffset: $0, as: Int64.self))
      }
      guard numbers.allSatisfy((0..<Nanoseconds.never.count).contains), numbers[0] > Self.size else { return nil }
      size = Int(numbers[0])
      start = Nanoseconds(numbers[1])
      end = Nanoseconds(min(numbers[1] + numbers[2], Nanoseconds.never.count - 1))
    }
  }

  private static let magic = Array("FLR\0".utf8)
  private static let format = "a Java flight recording"
  /// They make the text the same on every machine.
  private static let settings = [
    "user.language=en", "user.timezone=UTC", "file.encoding=UTF-8", "stdout.encoding=UTF-8",
  ]
  private static let deepestStack = 1 << 20

  static func isOne(_ start: [UInt8]) -> Bool { start.starts(with: magic) }

  static func read(_ stream: ByteStream, name: String) throws(Failure) -> Import {
    let tool = try findTool(for: name)
    let folder = try attempt("create a folder in TMPDIR") { () throws(SystemError) in try Files.createPrivateFolder() }
    defer { Files.removeFlatFolder(folder) }
    // The tool insists on that ending, and refuses all of a file that is cut short.
    let copy = folder + "/recording.jfr"
    let (span, isWhole) = try attempt("copy \(name) into \(folder)") { () throws(SystemError) in
      try copyWholeChunks(of: stream, to: try FileDescriptor(path: copy, flags: O_WRONLY | O_CREAT))
    }
    try stream.refuseExcess(name: name)
    guard let span else { throw Import.damaged(name, format: format, because: "it ends within its first chunk") }
    var text = FlightRecorderText(name: name, span: span)
    let errors = folder + "/errors"
    let status = try attempt("run \(tool)") { () throws(SystemError) in
      try printEvents(of: copy, with: tool, errors: errors) { text.read($0) }
    }
    guard status == 0 else {
      let said = (Files.text(at: errors, limit: 1 << 20) ?? "").replacing(copy, with: name).split(separator: "\n")
      throw Failure(
        "cannot import \(name): it is \(format), but \(tool) cannot read it.",
        advice: said.prefix(3).map(String.init) + ["If a newer JDK recorded it, set JAVA_HOME to that one."])
    }
    var result = try text.finish(name: name)
    if !isWhole { result.damage = "is cut short, or still being written, so its last chunk is left out" }
    return result
  }

  private static func findTool(for name: String) throws(Failure) -> String {
    let places = [Machine.environment("JAVA_HOME").map { $0 + "/bin/jfr" }, Files.program(named: "jfr")]
    guard let tool = places.compactMap(\.self).first(where: { FileStatus(path: $0) != nil }) else {
      throw Failure(
        "cannot import \(name): it is \(format), which needs the JDK's jfr, and that is not on PATH or in JAVA_HOME.",
        "Install a JDK, as with: sudo apt-get install default-jdk-headless")
    }
    return tool
  }

  /// Returns the times since 1970 that they cover, if there are any.
  private static func copyWholeChunks(of stream: ByteStream, to copy: FileDescriptor) throws(SystemError) -> (
    span: ClosedRange<Nanoseconds>?, isWhole: Bool
  ) {
    var span: ClosedRange<Nanoseconds>?
    while let chunk = ChunkHeader(stream.peek(ChunkHeader.size)), chunk.size <= Limits.copyBytes - stream.offset {
      let start = stream.offset
      while case let piece = stream.peek(start + chunk.size - stream.offset), !piece.isEmpty {
        try copy.write(piece)
        stream.skip(piece.count)
      }
      guard stream.offset == start + chunk.size else {
        try systemCall("ftruncate") { ftruncate(copy.number, start) }
        return (span, false)
      }
      span = min(chunk.start, span?.lowerBound ?? .never)...max(chunk.end, span?.upperBound ?? .zero)
    }
    return (span, stream.peek(1).isEmpty)
  }

  /// Returns the tool's exit status.
  private static func printEvents(of path: String, with tool: String, errors: String, to use: (ByteStream) -> Void)
    throws(SystemError) -> Int32
  {
    let command =
      [tool] + settings.map { "-J-D" + $0 }
      + ["print", "--stack-depth", String(deepestStack), "--events", FlightRecorderText.eventNames, path]
    var mask = sigset_t()
    sigemptyset(&mask)
    let (child, output) = try { () throws(SystemError) in
      let (reader, writer) = try FileDescriptor.pipe()
      let log = try FileDescriptor(path: errors, flags: O_WRONLY | O_CREAT)
      return (try ChildProcess(command, signalMask: mask, output: .files(output: writer, errors: log)), reader)
    }()
    try child.start()
    use(ByteStream(output))
    return child.waitForExit()
  }
}
