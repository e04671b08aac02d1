/// Why a stack in a Swift task has `[async]` in place of some of its callers.
package enum AsyncCause: String, CaseIterable, Sendable {
  /// Nothing was read at the moment of the sample.
  case notRead = "not read"
  case tooDeep = "too deep"
  /// What was read did not hold together.
  case broken
  /// The parent task was running, so the function in it that made the child could not be told.
  case runningParent = "running parent"

  /// Its key in a run's `eventCounts`.
  package var countKey: String { "async " + rawValue }
}

extension Run {
  package static let swiftTasksKey = "swift-tasks"

  /// Nil where it had no concurrency runtime that Shark could read.
  package var swiftReading: ReadingMethod? { settings[Self.swiftTasksKey].flatMap(ReadingMethod.init) }
}

extension Function {
  /// The root of a stack in a Swift task. It stands in place of the executor's frames.
  package static let task = Function(name: "[task]", kind: .marker)
  /// Between the frames of a task and those of its child.
  package static let childTask = Function(name: "[child task]", kind: .marker)

  /// Whether it is `withTaskGroup` or one of its kin.
  package var opensTaskGroup: Bool { name.hasPrefix("with") && name.prefix { $0.isLetter }.hasSuffix("TaskGroup") }
}

/// A Swift task, in one process.
package struct SwiftTask: Hashable, Sendable {
  package let id: UInt32
  package let name: String?

  package init(id: UInt32, name: String?) {
    self.id = id
    self.name = name
  }

  package var title: String { name.map { "\($0) (task \(id))" } ?? "task \(id)" }
}

extension DetailColumn {
  /// The ID and the name of the Swift task that a sample is in.
  package static let task = DetailColumn("task")
  package static let taskName = DetailColumn("task-name", .text)
}

extension Series {
  /// The same series, with the details that say which Swift task each sample is in.
  package var withTasks: Series {
    Series(name: name, kind: kind, period: period, columns: columns, details: details + [.task, .taskName])
  }
}
