import CLinux
import Glibc
import SharkModel

/// What stands behind a descriptor of another process.
package struct OpenFile {
  private let number: Int32
  private let tid: Int32

  package init(_ number: Int32, of tid: Int32) {
    self.number = number
    self.tid = tid
  }

  private var path: String { "/proc/\(tid)/fd/\(number)" }

  package var status: FileStatus? { FileStatus(path: path) }
  /// Such as `anon_inode:[eventpoll]`.
  package var name: String? { Files.linkTarget(of: path) }

  /// Whether a call on it waits until it is done.
  package var blocks: Bool {
    let flags = Files.text(at: "/proc/\(tid)/fdinfo/\(number)", limit: 256)?.field("flags")
    return flags.flatMap { Int32($0, radix: 8) }.map { $0 & O_NONBLOCK == 0 } ?? false
  }

  /// Such as `TCP`; nil for what is no socket.
  package var socketProtocol: String? {
    var name = [UInt8](repeating: 0, count: 32)
    guard getxattr(path, "system.sockprotoname", &name, name.count) > 0 else { return nil }
    return String(decoding: name.prefix { $0 != 0 }, as: UTF8.self)
  }
}
