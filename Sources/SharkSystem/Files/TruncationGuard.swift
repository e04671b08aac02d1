import CLinux
import Glibc

/// Keeps Shark alive when a mapped file shrinks, as it does when `cp` overwrites it. The missing pages read as zeros;
/// whoever reads a mapped file checks afterwards that it has not changed.
package enum TruncationGuard {
  package static func install() { _ = isInstalled }

  private static let isInstalled: Bool =
    shark_set_signal_action(SIGBUS) { _, information, _ in
      let size = UInt(getpagesize())
      let page = UnsafeMutableRawPointer(bitPattern: UInt(bitPattern: shark_fault_address(information)) & ~(size - 1))
      let flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED
      if information?.pointee.si_code != Int32(BUS_ADRERR)
        || mmap(page, Int(size), PROT_READ | PROT_WRITE, flags, -1, 0) != page
      {
        signal(SIGBUS, SIG_DFL)
        raise(SIGBUS)
      }
    } == 0
}
