import SharkModel
import SharkSystem

/// A session file that has been read.
package struct SessionFile: Sendable {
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
    (self.session, self.name, formatVersion, self.byteCount, self.damage) = (
      session, name, Int(SessionFormat.version), byteCount, damage
    )
  }

  /// Reads as much as tells a session from any other file.
  package static func start(of file: FileDescriptor, name: String) throws(Failure) -> [UInt8] {
    try attempt("read \(name)") { () throws(SystemError) in try file.read(upTo: SessionFormat.preamble.count) }
  }

  package static func isSession(_ start: some Collection<UInt8>) -> Bool {
    start.starts(with: SessionFormat.magic) || SessionFormat.magic.starts(with: start)
  }

  /// `start` is what `start(of:name:)` has read.
  package init(_ file: FileDescriptor, name: String, after start: [UInt8]? = nil) throws(Failure) {
    self.name = name
    let preamble = if let start { start } else { try Self.start(of: file, name: name) }
    formatVersion = try Self.version(in: preamble, name: name)

    if let size = try? file.status().size, size > 2 << 20 {
      Heap.prepareForBulkWork(size: Int(min(size, 1 << 30)) * 16)
    }

    var chunks = ChunkReader(file)
    var decoder = SessionDecoder()
    var isFinished = false
    reading: while damage == nil {
      byteCount = chunks.offset
      switch try attempt("read \(name)", { () throws(SystemError) in try chunks.next() }) {
      case .endOfFile:
        if isFinished { break reading }
        damage = "is unfinished: it is still being recorded, its recorder was killed, or it was cut short"
      case .cut: damage = "is cut short after byte \(byteCount.grouped)"
      case .damaged(let reason): damage = "is damaged after byte \(byteCount.grouped): \(reason)"
      case .chunk(let chunk):
        isFinished = chunk.kind == .end
        var isKnown = true
        do { isKnown = try decoder.decode(chunk) } catch {
          damage = "is damaged after byte \(byteCount.grouped): \(error.reason)"
        }
        if !isKnown && chunk.isRequired {
          throw Failure("\(name) holds data ('\(chunk.kind.letters)') that this Shark cannot read.", Self.upgrade)
        }
      }
    }
    session = decoder.finish()
    OlderFiles.inferArchitectures(in: &session)
    if session.runs.isEmpty {
      throw Failure(
        "\(name) \(damage ?? "holds no recording"). No part of it can be read.",
        "Copy the file again, or record again.")
    }
  }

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
