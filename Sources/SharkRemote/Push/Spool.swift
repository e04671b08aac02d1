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

  /// What the files of one period have in common.
  static func period(of path: String) -> String { String(path.baseName.prefix { $0 != "." }) }

  /// Takes the requests of one period. Returns the paths of the oldest files, which it removed to stay within its limit.
  /// `sparing` is being sent.
  func add(_ requests: [[UInt8]], sparing: String?) throws(Failure) -> [String] {
    let period = Nanoseconds.since1970.count
    for (part, request) in requests.enumerated() {
      let file = try OutputFile("\(folder)/\(period).\(part).push")
      try file.write(request)
      try file.commit()
    }
    var size: Int64 = 0
    return paths.reversed().filter { path in
      size += FileStatus(path: path)?.size ?? 0
      return size > limit && path != sparing && unlink(path.systemText) == 0
    }
  }
}
