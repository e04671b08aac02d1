import CHeapProtocol
import SharkModel

/// What a process says of itself when its agent first runs.
struct Greeting {
  let time: Nanoseconds
  let name: String
  /// The IDs that the process knows, which in a PID namespace of its own are not the recorder's.
  let ownPID: Int32
  let ownParent: Int32
  let isFork: Bool
  let hasOwnPIDs: Bool
  let obstacle: Obstacle?

  init(_ raw: shark_heap_greeting) {
    time = min(.now, Nanoseconds(Int64(clamping: raw.time)))
    name = withUnsafeBytes(of: raw.name) { String(decoding: $0.prefix { $0 != 0 }, as: UTF8.self) }
    ownPID = raw.pid
    ownParent = raw.parent
    isFork = raw.is_fork != 0
    hasOwnPIDs = raw.has_own_pids != 0
    obstacle = Obstacle(code: raw.obstacle)
  }
}
