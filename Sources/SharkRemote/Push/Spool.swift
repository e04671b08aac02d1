import Glibc
import SharkModel
import SharkSystem

/// Requests that wait to be sent, a file each. It outlives the recorder, and one recorder has it at a time.
final class Spool: Sendable {
  let folder: String
  private let lock: FileDescriptor
  private let limit: Int64

  /// It is the first free folder under `parent` for that server.
  init(in parent: String, for url: String, limit: Int64) throws(Failure) {
    let stem = parent + "/" + String(Compression.checksum(Array(url.utf8)), radix: 16)
    (folder, lock) = try attempt("use the spool \(parent)") { () throws(SystemError) in
      try Files.createFolder(parent)
      for number in 1...100 {
        mkdir("\(stem)-\(number)".systemText, 0o700)
        let lock = try FileDescriptor(path: "\(stem)-\(number)", flags: O_RDONLY | O_DIRECTORY | O_NOFOLLOW)
        if try lock.status().owner == geteuid() && flock(lock.number, LOCK_EX | LOCK_NB) == 0 {
          return ("\(stem)-\(number)", lock)
        }
      }
      throw SystemError("flock", code: EBUSY)
    }
    self.limit = limit
  }

  /// The oldest first.
  var paths: [String] { Files.entries(in: folder).filter { $0.hasSuffix(".push") }.sorted().map { folder + "/" + $0 } }

  /// Returns how many of the oldest it dropped to stay within its limit. `sparing` is being sent.
  func add(_ request: [UInt8], sparing: String?) throws(Failure) -> Int {
    let file = try OutputFile("\(folder)/\(Nanoseconds.since1970.count).push")
    try file.write(request)
    try file.commit()
    var size: Int64 = 0
    return paths.reversed().count { path in
      size += FileStatus(path: path)?.size ?? 0
      return size > limit && path != sparing && unlink(path.systemText) == 0
    }
  }
}
