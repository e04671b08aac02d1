import SharkModel

/// Which events a report is about. Several values of one kind mean any of them.
package struct Scope: Equatable, Sendable {
  /// By ID or by name.
  package var processes: [String] = []
  package var threads: [String] = []
  package var cpus: [Int] = []
  /// Times since the start of the run; `to` is not included.
  package var from: Nanoseconds?
  package var to: Nanoseconds?

  package init() {}

  /// The scope in words; empty for the whole session.
  package var parts: [String] {
    var parts = processes.map { "process \($0)" } + threads.map { "thread \($0)" }
    if !cpus.isEmpty { parts.append("CPU " + cpus.map(String.init).joined(separator: ", ")) }
    return parts + [from.map { "from \($0)" }, to.map { "to \($0)" }].compactMap { $0 }
  }

  /// For each thread of the session, whether it is in scope.
  package func threadFilter(in session: Session) throws(Failure) -> [Bool] {
    let processIsIn = try Self.choose(
      processes, among: session.processes.map { ($0.pid, $0.name) }, kind: "process", view: "processes")
    let threadIsIn = try Self.choose(
      threads, among: session.threads.map { ($0.tid, $0.name) }, kind: "thread", view: "threads")
    return session.threads.indices.map { threadIsIn[$0] && processIsIn[session.threads[$0].process.index] }
  }

  /// The rows of `events` that are in scope.
  func rows(of events: EventTable, in session: Session) throws(Failure) -> [Int32] {
    if let from, let to, from >= to {
      throw Failure("--from \(from) is not before --to \(to).", "Both count from the start of the recording.")
    }
    if (from != nil || to != nil) && events.times.isEmpty && events.count > 0 {
      throw Failure(
        "--from and --to need times, and this session has none.", "Folded stacks do not say when they were sampled.")
    }
    if !cpus.isEmpty && events.cpus.isEmpty && events.count > 0 {
      throw Failure("--cpu needs CPU numbers, and this session has none.")
    }
    let threadIsIn = try threadFilter(in: session)
    let wantedCPUs = Set(cpus)
    return (0..<Int32(events.count)).filter { index in
      let row = Int(index)
      guard threadIsIn[events.threads[row].index] else { return false }
      if !cpus.isEmpty && !wantedCPUs.contains(events.cpu(at: row) ?? -1) { return false }
      if from == nil && to == nil { return true }
      return events.time(at: row).map { $0 >= from ?? .zero && $0 < to ?? .never } ?? false
    }
  }

  private static func choose(_ wanted: [String], among tasks: [(id: Int32?, name: String)], kind: String, view: String)
    throws(Failure) -> [Bool]
  {
    var isChosen = [Bool](repeating: wanted.isEmpty, count: tasks.count)
    for text in wanted {
      let (number, expression) = (Int32(text), try RegularExpression(between: text))
      // The kernel keeps only 15 bytes of a name.
      func isCut(_ name: String) -> Bool { name.utf8.count == 15 && text.utf8.starts(with: name.utf8) }
      var found = tasks.indices.filter {
        (number != nil && tasks[$0].id == number)
          || (expression?.isFound(in: tasks[$0].name) ?? (tasks[$0].name == text))
      }
      if found.isEmpty { found = tasks.indices.filter { isCut(tasks[$0].name) } }
      if found.isEmpty {
        let nearest = nearestNames(to: text, among: tasks.map(\.name), limit: 5)
        throw Failure(
          "--\(kind): the session has no \(kind) '\(text)'.",
          advice: (nearest.isEmpty ? [] : ["The nearest names: " + nearest.joined(separator: ", ")]) + [
            "List them with --view \(view)."
          ])
      }
      for index in found { isChosen[index] = true }
    }
    return isChosen
  }
}

extension Session {
  /// The session with only the events in `scope`, as they were recorded.
  package func restricted(to scope: Scope) throws(Failure) -> Session {
    var result = self
    for index in series.indices {
      result.series[index].events = series[index].events.selecting(
        try scope.rows(of: series[index].events, in: self).map(Int.init))
    }
    return result
  }
}
