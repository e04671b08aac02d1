import CLinux
import Glibc

/// Reads another process's memory.
package enum ProcessMemory {
  /// Older seccomp profiles allow ptrace, and deny process_vm_readv. `/proc/PID/mem` needs the same right, and is slower.
  private static let isCallFiltered: Bool = {
    var byte: UInt8 = 0
    return withUnsafeMutablePointer(to: &byte) { place in
      var piece = iovec(iov_base: place, iov_len: 1)
      var room = piece
      return shark_gather_process_memory(getpid(), &room, &piece, 1) < 0
    }
  }()

  /// Returns the count, which ends where the memory does; or -1, with `errno` set.
  package static func read(_ tid: Int32, at address: UInt64, into buffer: UnsafeMutableRawBufferPointer) -> Int {
    let piece = iovec(iov_base: UnsafeMutableRawPointer(bitPattern: UInt(address)), iov_len: buffer.count)
    return gather(tid, pieces: [piece], into: buffer)
  }

  /// Puts the pieces one after another, up to the first byte that cannot be read.
  static func gather(_ tid: Int32, pieces: [iovec], into buffer: UnsafeMutableRawBufferPointer) -> Int {
    var room = iovec(iov_base: buffer.baseAddress, iov_len: buffer.count)
    guard isCallFiltered else { return shark_gather_process_memory(tid, &room, pieces, pieces.count) }
    let file = open("/proc/\(tid)/mem", O_RDONLY | O_CLOEXEC)
    guard file >= 0 else {
      if errno == EACCES { errno = EPERM }
      return -1
    }
    defer { close(file) }
    var done = 0
    for piece in pieces {
      let count = pread(file, buffer.baseAddress?.advanced(by: done), piece.iov_len, Int(bitPattern: piece.iov_base))
      done += max(0, count)
      if count < piece.iov_len { break }
    }
    return done
  }
}
