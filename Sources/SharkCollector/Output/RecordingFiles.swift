import Glibc
import SharkModel
import SharkSession
import SharkSystem

/// A recording as it stood at one moment, which can be written while it goes on.
enum Checkpoint: Sendable {
  case window(WindowContents)
  /// Part of the main file, and the run to end it with.
  case file(FileCheckpoint, OutputFile, Run)

  func write(to output: OutputFile) throws(Failure) {
    switch self {
    case .window(let contents): _ = try contents.write(to: try SessionWriter(output))
    case .file(let checkpoint, let source, let run): try checkpoint.copy(from: source, to: output, endingWith: run)
    }
  }
}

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
  /// Gets each period of a batch.
  let deliver: ((Session) -> Void)?
  /// The snapshots and regions that have been written and are still kept.
  package private(set) var saved: [String] = []
  /// The main file, once it has a name; a batch has none.
  package private(set) var main: (name: String, isRegular: Bool)?
  /// What the main file holds, once it is complete. Nil samples means all that were recorded.
  package private(set) var size: (bytes: Int, samples: Int?) = (0, nil)

  /// It fails at once where the output cannot be written. With `deliver` and no `output`, a batch needs no files.
  package init(output: String?, retention: Retention, deliver: ((Session) -> Void)? = nil) throws(Failure) {
    self.output = output
    self.deliver = deliver
    isBatch = retention.isBatch
    keepCount = retention.keepCount
    let window = Window(length: retention.window?.length)
    if deliver != nil && output == nil {
      store = .memory(window)
      return
    }
    if isBatch {
      guard output != "-" else {
        throw Failure("--batch writes several files, so it needs a folder.", "Give one with -o DIR.")
      }
      try attempt("create the folder \(output ?? ".")") { () throws(SystemError) in
        try Files.createFolder(output ?? ".")
      }
    }
    let file = try OutputFile(isBatch ? SessionNames.next(in: output ?? ".") : output ?? SessionNames.next())
    try file.refuseTerminal(for: "a session")
    store = isBatch || retention.window != nil ? .memory(window) : .stream(try SessionWriter(file), file)
  }

  package var sink: any SessionSink {
    switch store {
    case .stream(let writer, _): writer
    case .memory(let window): window
    }
  }

  /// Whether events go into the main file as they are recorded.
  package var isStreamed: Bool { if case .stream = store { true } else { false } }
  var writesRegions: Bool { deliver == nil || output != nil }
  /// What has gone into a pipe cannot be read back.
  var canSave: Bool { if case .stream(_, let file) = store { file.isRegular } else { true } }

  /// Puts a streamed file in its place, once the recording has started.
  package func begin() throws(Failure) {
    if case .stream(_, let file) = store { try commit(file) }
  }

  /// Completes the main file. Where a window could not be written, it may be called again.
  func finish() throws(Failure) {
    switch store {
    case .stream(let writer, _) where size.bytes == 0:
      try writer.finish()
      size.bytes = writer.byteCount
    case .memory(let window) where !isBatch && main == nil:
      let file = try OutputFile(output ?? SessionNames.next())
      do throws(Failure) {
        let writer = try SessionWriter(file)
        size.samples = try window.contents.write(to: writer)
        size.bytes = writer.byteCount
      } catch {
        // What went into a device or a pipe cannot be taken back, to be written again.
        throw file.isRegular ? error : Failure(error.message, advice: error.advice)
      }
      try commit(file)
    case .stream, .memory: break
    }
  }

  /// Drops what a batch holds. The segment must have ended.
  func clear() {
    if case .memory(let window) = store, isBatch { window.clear() }
  }

  /// All that has been flushed, as of `run`. The segment must have ended; its names may still be on their way.
  func checkpoint(of run: Run, label: String, mark: Mark?) -> Checkpoint {
    switch store {
    case .memory(let window):
      var contents = window.contents
      contents.label = label
      contents.mark = mark
      return .window(contents)
    case .stream(let writer, let file):
      var run = run
      run.label = label
      run.enterGapsInLedger()
      return .file(writer.checkpoint(), file, run)
    }
  }

  /// In a batch, a file is `DIR/LABEL.shk`. Otherwise it stands beside the main file, as `MAIN_LABEL.shk`.
  func place(forLabel given: String) -> (folder: String, label: String) {
    let label = SessionNames.safe(given)
    if isBatch { return (output ?? ".", label) }
    let path = main?.name ?? output.flatMap { $0 == "-" ? nil : $0 }
    let stem = path.map { $0.baseName.hasSuffix(".shk") ? String($0.baseName.dropLast(4)) : $0.baseName }
    return (
      path?.directoryName ?? ".", [stem, label.isEmpty ? "snapshot" : label].compactMap { $0 }.joined(separator: "_")
    )
  }

  func noteSaved(_ path: String) {
    saved.append(path)
    if let keepCount, saved.count > keepCount { unlink(saved.removeFirst().systemText) }
  }

  private func commit(_ file: OutputFile) throws(Failure) {
    if output != nil { try file.commit(keepingOld: true) }
    main = (output == nil ? try file.commit(asFirstFree: { SessionNames.next() }) : file.name, file.isRegular)
  }
}
