import CLinux
import Glibc
import SharkModel

/// A POSIX thread that runs one job.
package final class WorkerThread {
  private final class Job {
    let run: () -> Void

    init(_ run: @escaping () -> Void) { self.run = run }
  }

  private var handle: pthread_t?

  /// The demanglers recurse, and use stack in proportion to a name's length, so the usual stack is large.
  package init(name: String, stackBytes: Int = 16 << 20, _ body: @escaping @Sendable () -> Void) throws(SystemError) {
    let job = Unmanaged.passRetained(
      Job {
        shark_name_thread(name)
        body()
      })
    var attributes = pthread_attr_t()
    pthread_attr_init(&attributes)
    defer { pthread_attr_destroy(&attributes) }
    pthread_attr_setstacksize(&attributes, stackBytes)
    var created = pthread_t()
    let code = pthread_create(
      &created, &attributes,
      { argument in
        if let argument { Unmanaged<Job>.fromOpaque(argument).takeRetainedValue().run() }
        return nil
      }, job.toOpaque())
    guard code == 0 else {
      job.release()
      throw SystemError("pthread_create", code: code)
    }
    handle = created
  }

  deinit { if let handle { pthread_detach(handle) } }

  package func join() {
    if let handle = handle.take() { pthread_join(handle, nil) }
  }

  /// Lets the calling thread run ahead of others, where the user may. Without that right it changes nothing.
  package static func preferCurrent() { setpriority(Int32(PRIO_PROCESS.rawValue), id_t(shark_gettid()), -15) }

  /// Asks for the calling thread to run this long at a time. Before Linux 6.12 it changes nothing.
  package static func setSliceOfCurrent(_ slice: Nanoseconds) {
    shark_set_slice(getpriority(Int32(PRIO_PROCESS.rawValue), id_t(shark_gettid())), UInt64(slice.count))
  }
}
