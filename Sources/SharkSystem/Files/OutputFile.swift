import Glibc
import SharkModel

/// A file that the user named with `-o`. A regular file is written beside its place and moved there by `commit`, so
/// until then nothing is destroyed. A device or a pipe is written as it is, and `-` is standard output.
package final class OutputFile: Sendable {
  /// The name to show the user.
  package let name: String
  private let file: FileDescriptor
  private let move: (from: String, to: String)?

  package init(_ path: String) throws(Failure) {
    name = path == "-" ? "standard output" : path
    do throws(SystemError) {
      let existing = FileStatus(path: path)
      if Self.isStandardOutput(path) {
        (file, move) = (.standardOutput, nil)
      } else if let existing, !existing.isRegular {
        (file, move) = (try FileDescriptor(path: path, flags: O_WRONLY), nil)
      } else {
        if path.isEmpty || path.hasSuffix("/") { throw SystemError("open", code: ENOENT) }
        // A rename would replace a file that its owner has made read-only.
        if existing != nil { try systemCall("access") { access(path, W_OK) } }
        let destination = Files.resolved(path) ?? path
        let temporary = "\(destination.directoryName)/.shark-\(String(UInt64.random(in: 0 ... .max), radix: 36))"
        file = try FileDescriptor(path: temporary, flags: O_WRONLY | O_CREAT | O_EXCL)
        move = (temporary, destination)
        if let existing { fchmod(file.number, existing.mode & 0o777) }
      }
    } catch {
      throw error.failure(to: "write \(name)")
    }
  }

  deinit { if let move { unlink(move.from) } }

  /// Beside `-`, these are links to whatever the shell redirected to, which must be written and never replaced.
  package static func isStandardOutput(_ path: String) -> Bool {
    ["-", "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"].contains(path)
  }

  /// Whether it can be read back by its name.
  package var isRegular: Bool { move != nil }
  package var terminal: Terminal? { Terminal(file) }

  package func refuseTerminal(for contents: String) throws(Failure) {
    guard terminal == nil else {
      throw Failure("\(contents) is binary, and \(name) is a terminal.", "Give a file with -o, or pipe it on.")
    }
  }

  package func write(_ bytes: [UInt8]) throws(Failure) {
    try attempt("write \(name)") { () throws(SystemError) in try file.write(bytes) }
  }

  /// Puts the file in its place, where later writes go on. With `keepingOld`, a file that is there becomes `FILE.old`.
  package func commit(keepingOld: Bool = false) throws(Failure) {
    guard let move else { return }
    if keepingOld && rename(move.to, move.to + ".old") != 0 && errno != ENOENT {
      throw SystemError("rename").failure(to: "keep \(name) as \(name).old")
    }
    guard rename(move.from, move.to) == 0 else { throw SystemError("rename").failure(to: "write \(name)") }
  }

  /// Puts the file under the first name from `nextName` that no one else takes first, and returns that name.
  package func commit(asFirstFree nextName: () -> String) throws(Failure) -> String {
    guard let move else { return name }
    while true {
      let candidate = nextName()
      do throws(SystemError) {
        _ = try FileDescriptor(path: candidate, flags: O_WRONLY | O_CREAT | O_EXCL)
        try systemCall("rename") { rename(move.from, candidate) }
        return candidate
      } catch {
        if error.code != EEXIST { throw error.failure(to: "write \(candidate)") }
      }
    }
  }
}
