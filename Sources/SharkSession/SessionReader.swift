import SharkModel
import SharkSystem

/// A session file that has been opened. Its events stay in it until they are asked for.
package struct SessionFile: Sendable {
  package enum Use: Sendable {
    case whole
    /// Most events will not be read. So those of a large file are not checked beforehand, and damage among them is an
    /// error if it is met.
    case part
    /// The session outlives the file, so its bytes are held in memory.
    case keeping
  }

  /// The name to show the user.
  package let name: String
  package var session = Session()
  package let formatVersion: Int
  /// The bytes that were read and understood.
  package var byteCount = 0
  /// Why the session may not hold all that was recorded; nil where the file is whole.
  package var damage: String?

  /// Reads the file at `path`, or standard input for `-`.
  package init(path: String) throws(Failure) {
    try self.init(try Files.openInput(path), name: path == "-" ? "standard input" : path)
  }

  /// Another tool's file, as the session that it was made into.
  package init(imported session: Session, name: String, byteCount: Int, damage: String?) {
    self.session = session
    self.name = name
    self.byteCount = byteCount
    self.damage = damage
    formatVersion = Int(SessionFormat.version)
    for index in session.series.indices { self.session.series[index].seal() }
  }

  /// Reads as much as tells a session from any other file.
  package static func start(of file: FileDescriptor, name: String) throws(Failure) -> [UInt8] {
    try attempt("read \(name)") { () throws(SystemError) in try file.read(upTo: SessionFormat.preamble.count) }
  }

  package static func isSession(_ start: some Collection<UInt8>) -> Bool {
    start.starts(with: SessionFormat.magic) || SessionFormat.magic.starts(with: start)
  }

  /// `start` is what `start(of:name:)` has read.
  package init(_ file: FileDescriptor, name: String, after start: [UInt8]? = nil, for use: Use = .whole)
    throws(Failure)
  {
    self.name = name
    let preamble = if let start { start } else { try Self.start(of: file, name: name) }
    formatVersion = try Self.version(in: preamble, name: name)
    let chunks = try ChunkReader(file, name: name, after: preamble, holdsAll: use == .keeping)

    // Damage among the events is found last, and then the file is read again up to there.
    var end: Damage?
    while true {
      var decoder = try decode(chunks, upTo: end)
      do {
        session = try decoder.finish(checksAll: use != .part || damage != nil || chunks.size < Self.largeFileBytes)
        break
      } catch { end = error }
    }
    OlderFiles.inferArchitectures(in: &session)
    if session.runs.isEmpty {
      throw Failure(
        "\(name) \(damage ?? "holds no recording"). No part of it can be read.",
        "Copy the file again, or record again.")
    }
  }

  /// The checksums of a smaller file take a few milliseconds.
  private static let largeFileBytes = 8 << 20

  private mutating func decode(_ chunks: ChunkReader, upTo end: Damage?) throws(Failure) -> SessionDecoder {
    var decoder = SessionDecoder(chunks)
    var last: ChunkPlace?
    var isKnown = true
    byteCount = SessionFormat.preamble.count
    do throws(Damage) {
      while isKnown || last?.isRequired != true, let place = try chunks.place(at: byteCount) {
        if let end, place.offset >= end.offset { throw end }
        isKnown = try decoder.decode(place)
        last = place
        byteCount = place.end
      }
      damage = last?.kind == .end ? nil : Self.unfinished
    } catch {
      if case .unreadable(let cause) = error.kind { throw cause.failure(to: "read \(name)") }
      damage = error.description
    }
    if let last, !isKnown, last.isRequired {
      throw Failure("\(name) holds data ('\(last.kind.letters)') that this Shark cannot read.", Self.upgrade)
    }
    return decoder
  }

  private static let unfinished =
    "is unfinished: it is still being recorded, its recorder was killed, or it was cut short"

  /// What to tell the user about a file that is not whole.
  package var warning: String? {
    damage.map { "\(name) \($0). Showing the \(session.sampleCount.counting(session.noun)) that could be read." }
  }

  /// The session, for use apart from its file. It remembers if that was not whole.
  package var detachedSession: Session {
    guard let warning else { return session }
    var copy = session
    copy.runs[0].ledger.add(1, of: .incompleteFiles, because: warning)
    return copy
  }

  private static let upgrade = "Open it with a newer Shark, such as the one that recorded it."

  private static func version(in preamble: [UInt8], name: String) throws(Failure) -> Int {
    if preamble.isEmpty {
      throw Failure("\(name) is empty, so it is not a Shark session.", "Make one with: shark record -- COMMAND")
    }
    guard isSession(preamble) else {
      throw Failure(
        "\(name) is not a Shark session.",
        "Make one with 'shark record', or convert another tool's file with 'shark import'."
      )
    }
    guard preamble.count == SessionFormat.preamble.count else {
      throw Failure("\(name) is cut short inside its header.", "Copy the file again, or record again.")
    }
    let version = preamble.suffix(4).reversed().reduce(0) { $0 << 8 | Int($1) }
    if version == 0 {
      throw Failure("\(name) is damaged: its format version is 0.", "Copy the file again, or record again.")
    }
    guard version <= SessionFormat.version else {
      throw Failure(
        "\(name) has format version \(version), which is newer than this Shark reads (\(SessionFormat.version)).",
        upgrade)
    }
    return version
  }
}
