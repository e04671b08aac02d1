import CLinux

/// Holds files whose last close is slow, and has the kernel close them on a thread of its own once this is dropped, as
/// it does with those that are registered with an io_uring.
package struct BackgroundCloser {
  private let ring: FileDescriptor

  /// Nil where io_uring is not allowed.
  package init?(_ files: [FileDescriptor]) {
    guard !files.isEmpty, let ring = try? FileDescriptor(systemCall("io_uring_setup") { shark_io_uring_setup() }),
      shark_io_uring_register_files(ring.number, files.map(\.number), UInt32(files.count)) == 0
    else { return nil }
    self.ring = ring
  }
}
