import CLinux
import Glibc
import SharkModel

package struct FileStatus: Equatable, Sendable {
  /// The major number in the high half and the minor in the low, as in a `MappedRegion`.
  package let device: UInt64
  package let inode: UInt64
  package let size: Int64
  package let modified: Nanoseconds
  package let owner: uid_t
  package let group: gid_t
  package let mode: mode_t
  /// Whether it is `/dev/zero`, `/dev/urandom` or their like, which have the major number 1.
  package let isMemoryDevice: Bool

  init(_ status: stat) {
    (device, inode, size) = (
      UInt64(shark_major(status.st_dev)) << 32 | UInt64(shark_minor(status.st_dev)), UInt64(status.st_ino),
      Int64(status.st_size)
    )
    (modified, owner, mode) = (Nanoseconds(status.st_mtim), status.st_uid, status.st_mode)
    group = status.st_gid
    isMemoryDevice = mode & S_IFMT == S_IFCHR && shark_major(status.st_rdev) == 1
  }

  /// Nil where there is no such file, or it cannot be reached.
  package init?(path: String, followingLinks: Bool = true) {
    var status = stat()
    guard (followingLinks ? stat(path.systemText, &status) : lstat(path.systemText, &status)) == 0 else { return nil }
    self.init(status)
  }

  package var isRegular: Bool { mode & S_IFMT == S_IFREG }
  /// Whether its file system has no block device of its own, like overlayfs and btrfs.
  package var hasVirtualDevice: Bool { device >> 32 == 0 }
  package var isDirectory: Bool { mode & S_IFMT == S_IFDIR }

  package func isSameFile(as other: FileStatus) -> Bool { device == other.device && inode == other.inode }
}
