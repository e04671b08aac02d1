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
  /// Only the threads and times of the signpost intervals with these names, and of at least this length.
  package var during: [String] = []
  package var slowerThan: Nanoseconds?
  package var states: [ThreadState] = []
  /// By the name of a system call, a kind of fault, a cause of waiting and so on.
  package var events: [String] = []
  package var onlyErrors = false
  package var minimumDuration: Nanoseconds?
  package var conditions: [Condition] = []
  /// They pick nothing by themselves, but conditions may use them, and views show them.
  package var equations: [Equation] = []

  package init() {}

  /// The scope in words; empty for the whole session.
  package var parts: [String] {
    var parts = processes.map { "process \($0)" } + threads.map { "thread \($0)" }
    if !cpus.isEmpty { parts.append("CPU " + cpus.map(String.init).joined(separator: ", ")) }
    parts += states.map(\.rawValue) + events + (onlyErrors ? ["errors"] : []) + during.map { "during \($0)" }
    parts += conditions.map { "where " + $0.text }
    let limits = [
      slowerThan.map { "intervals of \($0) or more" }, minimumDuration.map { "events of \($0) or more" },
      from.map { "from \($0)" }, to.map { "to \($0)" },
    ]
    return parts + limits.compactMap { $0 }
  }

  /// In a file that was saved for a stall: that thread during that stall, unless the scope has threads or times of its own.
  package func narrowedToStall(in session: Session) -> Scope {
    guard session.runs.count == 1, let stall = session.runs[0].stall, let tid = stall.tid,
      session.threads.contains(where: { $0.tid == tid }), processes.isEmpty, threads.isEmpty, !hasTimes,
      during.isEmpty, slowerThan == nil
    else { return self }
    var scope = self
    scope.threads = [String(tid)]
    scope.from = stall.start
    scope.to = stall.end
    return scope
  }

  package var hasTimes: Bool { from != nil || to != nil }

  /// Whether it picks events by what they are, and not only by thread and time.
  package var picksEvents: Bool { picksKinds || minimumDuration != nil || !cpus.isEmpty || !conditions.isEmpty }
  /// Whether it leaves whole series of a trace empty.
  package var picksKinds: Bool { !states.isEmpty || !events.isEmpty || onlyErrors }

  /// For each thread of the session, whether it is in scope.
  package func threadFilter(in session: Session) throws(Failure) -> [Bool] {
    let processIsIn = try Self.choose(
      processes, among: session.processes.map { ($0.pid, $0.name) }, kind: "process", view: "processes",
      titles: { [session.processes[$0].title, session.processes[$0].commandLine] })
    let threadIsIn = try Self.choose(
      threads, among: session.threads.map { ($0.tid, $0.name) }, kind: "thread", view: "threads",
      titles: { [session.shownName(of: ThreadID($0))] })
    return session.threads.indices.map { threadIsIn[$0] && processIsIn[session.threads[$0].process.index] }
  }

  /// A task's `titles` count only where no name matches, and each only where none before it does.
  private static func choose(
    _ wanted: [String], among tasks: [(id: Int32?, name: String)], kind: String, view: String,
    titles: (Int) -> [String]
  ) throws(Failure) -> [Bool] {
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
      if found.isEmpty && number == nil {
        let ranks = tasks.indices.map { task in
          titles(task).firstIndex { expression?.isFound(in: $0) ?? $0.hasWords(text) }
        }
        let best = ranks.compactMap { $0 }.min()
        found = tasks.indices.filter { best != nil && ranks[$0] == best }
      }
      if found.isEmpty {
        let nearest = nearestNames(to: text, among: tasks.map(\.name) + tasks.indices.map { titles($0)[0] }, limit: 5)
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

extension String {
  /// Whether `words` stand in it whole: between spaces, or as the end of a path.
  fileprivate func hasWords(_ words: String) -> Bool {
    let padded = " \(self) "
    return padded.has(" \(words) ") || padded.has("/\(words) ")
  }
}
