import CLinux
import Glibc
import SharkModel

/// An open file, closed when its last user lets go of it.
package final class FileDescriptor: Sendable {
  package let number: Int32
  private let isOwned: Bool

  package init(_ number: Int32, isOwned: Bool = true) {
    self.number = number
    self.isOwned = isOwned
  }

  deinit { if isOwned { close(number) } }

  package static let standardInput = FileDescriptor(0, isOwned: false)
  package static let standardOutput = FileDescriptor(1, isOwned: false)
  package static let standardError = FileDescriptor(2, isOwned: false)

  package convenience init(path: String, flags: Int32 = O_RDONLY, mode: mode_t = 0o666) throws(SystemError) {
    self.init(try systemCall("open") { open(path.systemText, flags | O_CLOEXEC | O_NOCTTY, mode) })
  }

  /// A handle that names a file or folder without opening it. With `root`, the path and the links in it are followed
  /// inside that folder.
  package convenience init(handleOf path: String, root: FileDescriptor? = nil) throws(SystemError) {
    self.init(
      try systemCall("open") {
        guard let root else { return shark_open_path(AT_FDCWD, path.systemText) }
        let result = shark_open_path_in_root(root.number, path.systemText)
        // openat2 came with Linux 5.6, and older seccomp profiles deny it.
        return result == -1 && (errno == ENOSYS || errno == EPERM)
          ? shark_open_path(root.number, ("./" + path).systemText) : result
      })
  }

  /// Opens a file that someone else chose, and only if it is a regular one with something in it. Opening a FIFO or a
  /// leased file could block, and so could reading one of `/proc`, which has no size; opening a device could act on it.
  package convenience init(regularFile path: String, root: FileDescriptor? = nil, flags: Int32 = O_RDONLY)
    throws(SystemError)
  {
    let handle = try FileDescriptor(handleOf: path, root: root)
    guard case let status = try handle.status(), status.isRegular, status.size > 0 else {
      throw SystemError("open", code: EINVAL)
    }
    try self.init(path: "/proc/self/fd/\(handle.number)", flags: flags | O_NONBLOCK)
    withExtendedLifetime(handle) {}
    if isMostlyHoles { throw SystemError("open", code: EFBIG) }
  }

  /// The same for a file that may still be empty. Read no more of it than its size.
  package convenience init(growingFile path: String, root: FileDescriptor? = nil) throws(SystemError) {
    let handle = try FileDescriptor(handleOf: path, root: root)
    guard try handle.status().isRegular else { throw SystemError("open", code: EINVAL) }
    try self.init(path: "/proc/self/fd/\(handle.number)", flags: O_RDONLY | O_NONBLOCK)
    withExtendedLifetime(handle) {}
  }

  /// A path to an entry of this folder, which holds for as long as it is open.
  package func path(to name: String) -> String { "/proc/self/fd/\(number)/\(name)" }

  /// Such a file costs its maker nothing, and could keep its reader busy for hours.
  package var isMostlyHoles: Bool {
    var status = stat()
    guard fstat(number, &status) == 0, status.st_size > 64 << 20, status.st_size / 16 > status.st_blocks * 512 else {
      return false
    }
    // 4 is SEEK_HOLE. A file system that compresses, or counts no blocks, has its first at the end.
    defer { lseek(number, 0, SEEK_SET) }
    return lseek(number, 0, 4) < status.st_size
  }

  /// A file in memory that holds `bytes`.
  package convenience init(holding bytes: UnsafeRawBufferPointer) throws(SystemError) {
    self.init(try systemCall("memfd_create") { shark_memfd_create("shark") })
    try write(bytes)
  }

  package static func pipe() throws(SystemError) -> (reader: FileDescriptor, writer: FileDescriptor) {
    var ends: [Int32] = [-1, -1]
    try systemCall("pipe") { shark_pipe(&ends) }
    return (FileDescriptor(ends[0]), FileDescriptor(ends[1]))
  }

  package func status() throws(SystemError) -> FileStatus {
    var status = stat()
    try systemCall("fstat") { fstat(number, &status) }
    return FileStatus(status)
  }

  /// Whether it is a regular file whose next read starts at `position`.
  package func isRegular(andAt position: Int) -> Bool {
    lseek(number, 0, SEEK_CUR) == position && (try? status().isRegular) == true
  }

  /// Tells apart files that had the same inode number in turn; nil where the file system does not count them.
  package var inodeGeneration: UInt32? {
    var generation = 0
    return shark_inode_generation(number, &generation) == 0 ? UInt32(truncatingIfNeeded: generation) : nil
  }

  /// Reads until `buffer` is full or the file ends, and returns the count. With `offset`, the position stays.
  package func read(into buffer: UnsafeMutableRawBufferPointer, at offset: Int? = nil) throws(SystemError) -> Int {
    guard let base = buffer.baseAddress else { return 0 }
    var done = 0
    while done < buffer.count {
      let count = try systemCall("read") {
        guard let offset else { return Glibc.read(number, base + done, buffer.count - done) }
        return pread(number, base + done, buffer.count - done, offset + done)
      }
      if count == 0 { break }
      done += count
    }
    return done
  }

  /// What a pipe holds now, which may be nothing; nil at its end.
  package func readWaiting() -> [UInt8]? {
    var request = pollfd(fd: number, events: Int16(POLLIN), revents: 0)
    guard poll(&request, 1, 0) > 0 else { return [] }
    let bytes = [UInt8](unsafeUninitializedCapacity: 1 << 16) { buffer, count in
      count = max(0, Glibc.read(number, buffer.baseAddress, buffer.count))
    }
    return bytes.isEmpty ? nil : bytes
  }

  /// Reads up to `limit` bytes; fewer only where the file ends.
  package func read(upTo limit: Int, at offset: Int? = nil) throws(SystemError) -> [UInt8] {
    var bytes: [UInt8] = []
    while bytes.count < limit {
      let start = bytes.count
      let wanted = min(limit - start, max(offset == nil ? 4096 : 1 << 20, start))
      bytes += repeatElement(0, count: wanted)
      let count = try bytes.withUnsafeMutableBufferPointer { buffer throws(SystemError) in
        try read(
          into: UnsafeMutableRawBufferPointer(rebasing: UnsafeMutableRawBufferPointer(buffer)[start...]),
          at: offset.map { $0 + start })
      }
      bytes.removeLast(wanted - count)
      if count < wanted { break }
    }
    return bytes
  }

  package func write(_ bytes: UnsafeRawBufferPointer) throws(SystemError) {
    guard let base = bytes.baseAddress else { return }
    var done = 0
    while done < bytes.count {
      done += try systemCall("write") { Glibc.write(number, base + done, bytes.count - done) }
    }
  }

  /// It leaves the position of other writes as it is.
  package func overwriteStart(with bytes: [UInt8]) throws(SystemError) {
    _ = try systemCall("pwrite") { pwrite(number, bytes, bytes.count, 0) }
  }

  package func write(_ bytes: [UInt8]) throws(SystemError) {
    try bytes.withUnsafeBufferPointer { buffer throws(SystemError) in try write(UnsafeRawBufferPointer(buffer)) }
  }
}
