import Synchronization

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
