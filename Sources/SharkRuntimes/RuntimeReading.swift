/// The memory of a process, or bytes that stand for it.
package protocol TargetMemory: AnyObject {
  /// Fills `buffer`, and returns whether it could.
  func copy(from address: UInt64, into buffer: UnsafeMutableRawBufferPointer) -> Bool
}

/// What was read of a thread's runtime at one moment.
package enum RuntimeReading: Sendable {
  case python([PythonLink])
  case swift(TaskReading)

  package var pythonLinks: [PythonLink]? { if case .python(let links) = self { links } else { nil } }
  package var tasks: TaskReading? { if case .swift(let tasks) = self { tasks } else { nil } }
}
