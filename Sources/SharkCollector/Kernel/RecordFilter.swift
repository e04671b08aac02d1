import SharkConvert
import SharkPerf

/// Which of the kernel's records are the target's, and new.
package final class RecordFilter {
  private let tasks: TaskTracker
  /// Set where the events are CPU-wide and the target is not.
  private let seesStrangers: Bool
  /// Set where a thread may have two sets of events.
  private var duplicates: DuplicateFilter?

  package init(tasks: TaskTracker, seesStrangers: Bool = false, expectsDuplicates: Bool = false) {
    self.tasks = tasks
    self.seesStrangers = seesStrangers
    // CPU-wide events are never doubled.
    duplicates = expectsDuplicates && !seesStrangers ? DuplicateFilter() : nil
  }

  /// `event` tells apart the kinds of event that go through this filter.
  func accepts(_ record: PerfRecord, isInKernel: Bool, event: Int = 0) -> Bool {
    if seesStrangers { return tasks.follows(record.task, isInKernel: isInKernel) }
    return duplicates?.accepts(record, kind: event) ?? true
  }

  func forget(_ tid: Int32) { duplicates?.forget(tid) }
}
