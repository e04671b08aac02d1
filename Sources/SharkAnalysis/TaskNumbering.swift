import SharkModel

extension EventKey {
  /// The Swift task that a sample is in, as `TaskNumbering` reads it.
  package static let task = EventKey("task", reading: ColumnChoice(details: [.task, .taskName])) { series, session in
    let numbering = TaskNumbering(session)
    guard let ids = series[.task], let names = series[.taskName] else {
      return Array(repeating: .unknown, count: series.events.count)
    }
    return ids.indices.map { row in
      numbering.number(id: ids[row], name: names[row], process: session.threads[series.events.threads[row]].process)
    }
  }
}

/// Makes one number of a task's process, name and ID, since IDs repeat between processes.
package struct TaskNumbering: Sendable {
  private let session: Session
  /// The texts, and no name.
  private let nameCount: Int64

  private static let idBits: Int64 = 32

  fileprivate init(_ session: Session) {
    self.session = session
    nameCount = Int64(session.texts.count) + 1
  }

  /// It fails where the series cannot be split by task.
  package init(of series: Series, in session: Session) throws(Failure) {
    self.init(session)
    guard session.runs.contains(where: { $0.swiftReading != nil }) else {
      throw Failure(
        "this session has no Swift tasks.",
        "Record a program that was built with Swift 6.3, is not stripped and uses async functions.")
    }
    guard series.details.contains(.task) else {
      throw Failure("the series \(series.name) does not say which task each event is in.", "Record a time-profile.")
    }
    guard Int64(session.processes.count) * nameCount <= Int32.max else {
      throw Failure("the session has too many processes and task names to tell its tasks apart.", "Use --by task_name.")
    }
  }

  fileprivate func number(id: Int64, name: Int64, process: ProcessID) -> Int64 {
    guard let id = UInt32(exactly: id) else { return .unknown }
    let owner = Int64(process.index) &* nameCount &+ (name == .unknown ? 0 : name + 1)
    return owner &<< Self.idBits | Int64(id)
  }

  /// Nil for the samples that are in no task that is known.
  package func task(numbered number: Int64) -> (task: SwiftTask, process: ProcessID)? {
    guard number != .unknown else { return nil }
    let (process, name) = (number >> Self.idBits).quotientAndRemainder(dividingBy: nameCount)
    let task = SwiftTask(id: UInt32(truncatingIfNeeded: number), name: name == 0 ? nil : session.text(name - 1))
    return (task, ProcessID(Int(process)))
  }

  @Sendable package func title(of number: Int64) -> String {
    guard let (task, process) = task(numbered: number) else { return "no known task" }
    return session.processes.count > 1 ? "\(task.title) of \(session.title(of: process))" : task.title
  }
}
