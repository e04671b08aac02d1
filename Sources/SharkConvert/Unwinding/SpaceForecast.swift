import SharkModel
import SharkPerf

/// The address space that each process will have once the `TaskTracker` gets to a sample, so that the sample can be
/// unwound ahead of its turn. A wrong forecast costs only time: the stack builder unwinds such a sample again.
package struct SpaceForecast {
  private let tasks: TaskTracker
  /// Those that events which the tracker has yet to handle will change.
  private var changed: [Int32: AddressSpace] = [:]

  package init(tasks: TaskTracker) { self.tasks = tasks }

  /// Nil for a process that nothing has told of.
  package func space(of pid: Int32) -> AddressSpace? { changed[pid] ?? tasks.table.processes[pid]?.space }

  /// Takes the events in the order in which the tracker will.
  package mutating func note(_ event: TaskEvent, mapping: CodeMapping?) {
    switch event {
    case .fork(let task, let parent) where task.pid != parent.pid: changed[task.pid] = space(of: parent.pid)
    case .exec(let task, _): changed[task.pid] = AddressSpace()
    case .map(let task, _):
      guard let mapping, var space = changed.removeValue(forKey: task.pid) ?? space(of: task.pid) else { return }
      space.add(mapping)
      changed[task.pid] = space
    default: break
    }
  }

  /// The tracker has handled all that was noted.
  package mutating func reset() { changed = [:] }
}
