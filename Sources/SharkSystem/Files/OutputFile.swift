import Glibc
import SharkModel
import Synchronization

/// A file that the user named with `-o`. A regular file is written beside its place and moved there by `commit`, so
/// until then nothing is destroyed. A device or a pipe is written as it is, and `-` is standard output.
package final class OutputFile: Sendable {
  /// The name to show the user.
  package let name: String
  private let file: FileDescriptor
  private let move: (from: String, to: String)?
  /// Each with its path as a C string, so that removing them allocates nothing.
  private static let temporaries = Mutex([String: [CChar]]())

  /// A session is private: for its owner alone, who under sudo is the user who ran that.
  package init(_ path: String, isPrivate: Bool = true) throws(Failure) {
    name = path == "-" ? "standard output" : path
    let place = Self.isStandardOutput(path) ? path : try Files.placeToWrite(path)
    do throws(SystemError) {
      let existing = FileStatus(path: path)
      if Self.isStandardOutput(path) {
        (file, move) = (.standardOutput, nil)
      } else if let existing, !existing.isRegular {
        (file, move) = (try FileDescriptor(path: path, flags: O_WRONLY), nil)
        guard try file.status().isSameFile(as: existing) else { throw SystemError("open", code: ESTALE) }
      } else {
        if path.isEmpty || path.hasSuffix("/") { throw SystemError("open", code: ENOENT) }
        // A rename would replace a file that its owner has made read-only.
        if existing != nil { try systemCall("access") { access(path.systemText, W_OK) } }
        let destination = existing == nil ? path : place
        let temporary = "\(destination.directoryName)/.shark-\(String(UInt64.random(in: 0 ... .max), radix: 36))"
        file = try FileDescriptor(path: temporary, flags: O_WRONLY | O_CREAT | O_EXCL, mode: isPrivate ? 0o600 : 0o644)
        move = (temporary, destination)
        Self.temporaries.withLock { $0[temporary] = temporary.systemText }
        let sudoUser = geteuid() == 0 ? Machine.environment("SUDO_UID").flatMap { uid_t($0) } : nil
        if isPrivate, let sudoUser { _ = fchown(file.number, sudoUser, .max) }
        if let existing, [geteuid(), sudoUser].contains(existing.owner) { fchmod(file.number, existing.mode & 0o777) }
      }
    } catch {
      throw error.failure(to: "write \(name)")
    }
  }

  deinit {
    guard let move else { return }
    unlink(move.from.systemText)
    Self.temporaries.withLock { $0[move.from] = nil }
  }

  /// For the program's end, when another thread may still hold a file that will never be committed. It is safe
  /// in a signal handler.
  package static func removeUncommitted() {
    _ = temporaries.withLockIfAvailable { for path in $0.values { unlink(path) } }
  }

  /// Has Ctrl-C and SIGTERM remove the files that are half written, and then end the process as they would have.
  package static func removeUncommittedOnSignals() {
    for number in [SIGINT, SIGTERM] where !SignalQueue.isIgnored(number) {
      signal(number) { number in
        OutputFile.removeUncommitted()
        signal(number, SIG_DFL)
        raise(number)
      }
    }
  }

  /// Beside `-`, these are links to whatever the shell redirected to, which must be written and never replaced.
  package static func isStandardOutput(_ path: String) -> Bool {
    ["-", "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"].contains(path)
  }

  /// Whether it can be read back by its name.
  package var isRegular: Bool { move != nil }
  /// The file itself, whatever has since been put at its name.
  package var ownPath: String { "/proc/self/fd/\(file.number)" }
  package var terminal: Terminal? { Terminal(file) }

  package func refuseTerminal(for contents: String) throws(Failure) {
    guard terminal == nil else {
      throw Failure("\(contents) is binary, and \(name) is a terminal.", "Give a file with -o, or pipe it on.")
    }
  }

  package func write(_ bytes: [UInt8]) throws(Failure) {
    try attempt("write \(name)") { () throws(SystemError) in try file.write(bytes) }
  }

  /// Writes a part of another file, a block at a time.
  package func copy(_ range: Range<Int>, of source: FileDescriptor, named name: String) throws(Failure) {
    let blockSize = 1 << 20
    for start in stride(from: range.lowerBound, to: range.upperBound, by: blockSize) {
      let count = min(blockSize, range.upperBound - start)
      let bytes = try attempt("read \(name)") { () throws(SystemError) in try source.read(upTo: count, at: start) }
      guard bytes.count == count else { throw Failure("cannot copy \(name): it has been cut short.") }
      try write(bytes)
    }
  }

  /// Puts the file in its place, where later writes go on. With `keepingOld`, a file that is there becomes `FILE.old`.
  package func commit(keepingOld: Bool = false) throws(Failure) {
    guard let move else { return }
    if keepingOld && rename(move.to.systemText, (move.to + ".old").systemText) != 0 && errno != ENOENT {
      throw SystemError("rename").failure(to: "keep \(name) as \(name).old")
    }
    guard rename(move.from.systemText, move.to.systemText) == 0 else {
      throw SystemError("rename").failure(to: "write \(name)")
    }
  }

  /// Puts the file under the first name from `nextName` that no one else takes first, and returns that name.
  package func commit(asFirstFree nextName: () -> String) throws(Failure) -> String {
    guard let move else { return name }
    while true {
      let candidate = nextName()
      do throws(SystemError) {
        _ = try FileDescriptor(path: candidate, flags: O_WRONLY | O_CREAT | O_EXCL, mode: 0o600)
        try systemCall("rename") { rename(move.from.systemText, candidate.systemText) }
        return candidate
      } catch {
        if error.code != EEXIST { throw error.failure(to: "write \(candidate)") }
      }
    }
  }
}
