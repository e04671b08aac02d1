import CLinux
import Glibc
import SharkModel

/// Wakes a thread that waits in `poll`.
package final class Doorbell: Sendable {
  package let descriptor: FileDescriptor

  package init() throws(SystemError) {
    descriptor = FileDescriptor(try systemCall("eventfd") { eventfd(0, Int32(EFD_CLOEXEC | EFD_NONBLOCK)) })
  }

  package func ring() { eventfd_write(descriptor.number, 1) }

  package func silence() {
    var count: eventfd_t = 0
    eventfd_read(descriptor.number, &count)
  }
}

/// Returns when one of `files` is readable, a signal is handled, or `timeout` has passed. The result holds the numbers
/// of the files that have something to say.
@discardableResult
package func waitUntilReadable(_ files: [FileDescriptor], timeout: Nanoseconds) -> [Int32] {
  var requests = files.map { pollfd(fd: $0.number, events: Int16(POLLIN), revents: 0) }
  poll(&requests, nfds_t(requests.count), Int32(clamping: max(0, (timeout.count + 999_999) / 1_000_000)))
  return requests.filter { $0.revents != 0 }.map(\.fd)
}
