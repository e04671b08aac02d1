import SharkModel
import SharkRuntimes

/// The Swift tasks that a thread's heap agent last told of.
package struct HeapTaskStack {
  /// The callers that were worked out for them, which hold while the same function allocates.
  struct Callers {
    let function: RuntimeAddress
    let node: StackID
    let cause: AsyncCause?
  }

  /// From the last of a reading.
  private var entries: [TaskWalkEntry] = []
  /// Whether the agent reads tasks at all. It cannot where the runtime came with `dlopen`.
  private(set) var hasBeenTold = false
  var callers: Callers?

  /// Keeps the first `count` entries, or none where it has fewer, and then adds `entry`.
  package mutating func keep(_ count: Int, adding entry: TaskWalkEntry?) {
    let hasThem = count <= entries.count
    entries.removeLast(entries.count - (hasThem ? count : 0))
    if let entry, hasThem, entries.count <= TaskReading.mostEntries { entries.append(entry) }
    callers = nil
    hasBeenTold = true
  }

  /// Nil where the agent has told of none.
  var reading: TaskReading? { entries.isEmpty ? nil : TaskReading(entries: entries.reversed()) }
}
