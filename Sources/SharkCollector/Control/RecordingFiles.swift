import Glibc
import SharkModel
import SharkSession
import SharkSystem

/// The files of a recording. A plain one streams into one file. A window or a batch stays in memory, and is written
/// when something asks for it.
package final class RecordingFiles {
  private enum Store {
    case stream(SessionWriter, OutputFile)
    case memory(Window)
  }

  private let store: Store
  private let output: String?
  private let isBatch: Bool
  private let keepCount: Int?
  private let deliver: ((Session) -> Void)?
  /// The snapshots and regions that have been written and are still kept.
  package private(set) var saved: [String] = []
  /// The main file, once it has a name; a batch has none.
  package private(set) var main: (name: String, isRegular: Bool)?
  /// What the main file holds, once it is complete. Nil samples means all that were recorded.
  package private(set) var size: (bytes: Int, samples: Int?) = (0, nil)

  /// It fails at once where the output cannot be written. `deliver` gets each period of a batch, which then needs no files.
  package init(output: String?, options: RecordingOptions, deliver: ((Session) -> Void)? = nil) throws(Failure) {
    self.deliver = deliver
    (self.output, isBatch, keepCount) = (output, options.isBatch, options.keepCount)
    if deliver != nil && output == nil {
      store = .memory(Window(length: options.window))
      return
    }
    if options.isBatch {
      guard output != "-" else {
        throw Failure("--batch writes several files, so it needs a folder.", "Give one with -o DIR.")
      }
      try attempt("create the folder \(output ?? ".")") { () throws(SystemError) in
        try Files.createFolder(output ?? ".")
      }
    }
    let file = try OutputFile(options.isBatch ? SessionNames.next(in: output ?? ".") : output ?? SessionNames.next())
    try file.refuseTerminal(for: "a session")
    store =
      options.isBatch || options.window != nil
      ? .memory(Window(length: options.window)) : .stream(try SessionWriter(file), file)
  }

  package var sink: any SessionSink {
    switch store {
    case .stream(let writer, _): writer
    case .memory(let window): window
    }
  }

  /// Puts a streamed file in its place, once the recording has started.
  package func begin() throws(Failure) {
    if case .stream(_, let file) = store { try commit(file) }
  }

  /// Completes the main file.
  package func finish() throws(Failure) {
    switch store {
    case .stream(let writer, _):
      try writer.finish()
      size.bytes = writer.byteCount
    case .memory where isBatch: break
    case .memory(let window):
      let file = try OutputFile(output ?? SessionNames.next())
      let (writer, session) = (try SessionWriter(file), window.session)
      try writer.write(whole: session)
      size = (
        writer.byteCount,
        session.allocations?.events.count
          ?? Int(session.sampleCount - (session[.running] == nil ? session[.signposts]?.sampleCount ?? 0 : 0))
      )
      try commit(file)
    }
  }

  /// Drops what a batch holds, as a region starts.
  func clear() {
    if case .memory(let window) = store, isBatch { window.clear() }
  }

  /// What has gone into a pipe cannot be read back.
  var canSave: Bool { if case .stream(_, let file) = store { file.isRegular } else { true } }

  /// Writes what has been flushed and named so far into a new file, and returns its path, if it has one.
  func save(label: String, mark: Mark?, endsRegion: Bool) throws(Failure) -> String? {
    var session: Session
    switch store {
    case .memory(let window): session = window.session(marking: mark)
    case .stream(_, let file): session = try SessionFile(path: file.ownPath).session
    }
    session.runs[0].label = label
    if endsRegion { deliver?(session) }
    if deliver != nil && output == nil && endsRegion { return nil }
    let nextName = { self.nextName(label: SessionNames.safe(label)) }
    let file = try OutputFile(nextName())
    try SessionWriter(file).write(whole: session)
    saved.append(try file.commit(asFirstFree: nextName))
    if let keepCount, saved.count > keepCount { unlink(saved.removeFirst()) }
    return saved[saved.count - 1]
  }

  /// In a batch, `DIR/LABEL.shk`. Otherwise it stands beside the main file, as `MAIN_LABEL.shk`.
  private func nextName(label: String) -> String {
    if isBatch { return SessionNames.next(in: output ?? ".", label: label) }
    let path = main?.name ?? output.flatMap { $0 == "-" ? nil : $0 }
    let stem = path.map { $0.baseName.hasSuffix(".shk") ? String($0.baseName.dropLast(4)) : $0.baseName }
    return SessionNames.next(
      in: path?.directoryName ?? ".",
      label: [stem, label.isEmpty ? "snapshot" : label].compactMap { $0 }.joined(separator: "_"))
  }

  private func commit(_ file: OutputFile) throws(Failure) {
    if output != nil { try file.commit(keepingOld: true) }
    main = (output == nil ? try file.commit(asFirstFree: { SessionNames.next() }) : file.name, file.isRegular)
  }
}
