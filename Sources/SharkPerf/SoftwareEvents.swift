import CLinux
import Glibc
import SharkSystem

/// How the kernel serves several events that sample the same software event. It runs the newest first.
package enum SoftwareEvents {
  /// Most kernels since 6.3 prepare one sample for them all. Each later event's record then has the ID and the time of the
  /// first, and at least its size. So a small record must come before one with a stack, and ask for the same registers.
  package static let shareSamples = (try? tryOnOwnFault()) ?? false

  private static func tryOnOwnFault() throws(SystemError) -> Bool {
    var attributes = EventAttributes(software: PERF_COUNT_SW_PAGE_FAULTS, includesKernel: false)
    attributes.raw.sample_period = 1
    let ring = try RingBuffer(thread: 0, size: Machine.pageSize)
    guard let page = mmap(nil, Machine.pageSize, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), page != MAP_FAILED
    else { throw SystemError("mmap") }
    defer { munmap(page, Machine.pageSize) }
    let older = try PerfEvent(attributes, on: .thread(0), cpu: nil)
    let newer = try PerfEvent(attributes, on: .thread(0), cpu: nil)
    try older.write(to: ring)
    page.storeBytes(of: 1, as: Int.self)
    try older.disable()
    let identifier = try newer.identifier()
    var isShared = false
    ring.drain { isShared = isShared || (try? attributes.layout.decode($0))?.eventID == identifier }
    return isShared
  }
}
