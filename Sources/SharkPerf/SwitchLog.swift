import CLinux
import Glibc
import SharkModel
import SharkSystem

/// The latest context switch of one thread. Its ring is mapped read-only, so the kernel overwrites it, and nobody has to
/// empty it. Any thread may look.
package final class SwitchLog: @unchecked Sendable {
  private let event: PerfEvent
  private let control: UnsafeMutableRawPointer

  /// A header and a time.
  private static let recordSize: UInt64 = 16
  private static let flagsOffset = 4
  private static let timeOffset = 8
  private static var mappedSize: Int { 2 * Machine.pageSize }

  package init(thread: Int32) throws(SystemError) {
    var attributes = EventAttributes(software: PERF_COUNT_SW_DUMMY, includesKernel: false)
    attributes.raw.sample_type = SampleFields.time.rawValue
    attributes.raw.context_switch = 1
    event = try PerfEvent(attributes, on: .thread(thread), cpu: nil)
    guard let start = mmap(nil, Self.mappedSize, PROT_READ, MAP_SHARED, event.file.number, 0), start != MAP_FAILED
    else { throw SystemError("mmap") }
    control = start
  }

  deinit { munmap(control, Self.mappedSize) }

  /// It grows with every switch, in or out.
  package var position: UInt64 { shark_load_acquire(control + RingBuffer.headOffset) }

  /// If the switch before `position` preempted the thread: when.
  package func preemption(before position: UInt64) -> Nanoseconds? {
    guard position >= Self.recordSize, position % Self.recordSize == 0 else { return nil }
    let record = control + Machine.pageSize + Int((position - Self.recordSize) % UInt64(Machine.pageSize))
    let flags = Int32(record.load(fromByteOffset: Self.flagsOffset, as: UInt16.self))
    guard flags & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT != 0 else { return nil }
    return Nanoseconds(record.load(fromByteOffset: Self.timeOffset, as: Int64.self))
  }
}
