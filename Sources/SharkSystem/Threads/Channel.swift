import CLinux
import Glibc
import SharkModel
import Synchronization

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

/// Hands values from one thread to another, in order.
package final class Channel<Element: Sendable>: Sendable {
  private let state = Mutex<(waiting: [Element], isClosed: Bool)>(([], false))
  private let doorbell: Doorbell

  package init() throws(SystemError) { doorbell = try Doorbell() }

  /// Readable while values wait, or once the channel is closed.
  package var descriptor: FileDescriptor { doorbell.descriptor }

  package func send(_ element: Element) {
    state.withLock { $0.waiting.append(element) }
    doorbell.ring()
  }

  package func close() {
    state.withLock { $0.isClosed = true }
    doorbell.ring()
  }

  /// All that waits, which may be nothing; nil once the channel is closed and empty.
  package func takeAll() -> [Element]? {
    state.withLock { state in
      if state.isClosed && state.waiting.isEmpty { return nil }
      if !state.isClosed { doorbell.silence() }
      defer { state.waiting = [] }
      return state.waiting
    }
  }

  /// Waits for values; nil once the channel is closed and empty.
  package func receive() -> [Element]? {
    waitUntilReadable([descriptor], timeout: .never)
    return takeAll()
  }
}

/// Returns when one of `files` is readable, a signal is handled, or `timeout` has passed.
package func waitUntilReadable(_ files: [FileDescriptor], timeout: Nanoseconds) {
  var requests = files.map { pollfd(fd: $0.number, events: Int16(POLLIN), revents: 0) }
  poll(&requests, nfds_t(requests.count), Int32(clamping: max(0, (timeout.count + 999_999) / 1_000_000)))
}
