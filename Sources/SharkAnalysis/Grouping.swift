import SharkModel

/// How `--by` splits a profile.
package enum Grouping: Hashable, Sendable {
  /// `name` is the name of a process.
  case process, name, thread, cpu, task
  /// Any other field of the series. `event` stands for its `name`.
  case field(String)

  private static let named: [String: Grouping] = [
    "process": .process, "name": .name, "thread": .thread, "cpu": .cpu, "task": .task,
  ]
  private static let eventName = "event"
  /// The columns that SQL works out for each series.
  private static let minedNames = ["function", "library", "stack", "weight"]

  /// Those that need no knowledge of the series.
  package static let names = named.keys.sorted() + [eventName]

  package init(_ text: String) { self = Self.named[text.fieldName] ?? .field(text.fieldName) }

  /// Over a column of the groups' titles.
  package var heading: String {
    switch self {
    case .process, .name: "Process"
    case .thread: "Thread"
    case .cpu: "CPU"
    case .task: "Task"
    case .field(let name): name.sentenceCased
    }
  }

  /// The same, looked up in a series.
  package func splitter(for series: Series, in session: Session) throws(Failure) -> Splitter {
    switch self {
    case .process:
      return Splitter(
        key: .process, title: { session.title(of: ProcessID(Int($0))) },
        caption: { session.caption(of: ProcessID(Int($0))) })
    case .thread:
      return Splitter(
        key: .thread, title: { session.title(of: ThreadID(Int($0))) },
        caption: { session.caption(of: ThreadID(Int($0))) })
    case .name: return Splitter(EventField("process name", texts: session.processes.map(\.name), of: .process))
    case .cpu: return Splitter(key: .cpu, title: { $0 == .unknown ? "unknown CPU" : "CPU \($0)" })
    case .task:
      let tasks = try TaskNumbering(of: series, in: session)
      return Splitter(key: .task, title: tasks.title)
    case .field(let name):
      let fields = series.fields(in: session).filter { if case .stack = $0.kind { false } else { true } }
      if let field = fields.first(where: { $0.name == (name == Self.eventName ? "name" : name) }) {
        return Splitter(field)
      }
      if Self.minedNames.contains(name) {
        throw Failure(
          "--by splits by what an event was recorded with, and its \(name) comes from the report.",
          "Use --granularity for rows by function or library, or GROUP BY \(name) in 'shark query'.")
      }
      let names = Set(fields.map { $0.name == "name" ? Self.eventName : $0.name } + Self.named.keys).sorted()
      throw Failure(
        "--by: the series \(series.name) has no column '\(name)'." + suggestion(for: name, among: names),
        "Choose from: " + names.joined(separator: ", "))
    }
  }
}

/// The key that tells the groups of `--by` apart, and what each of its values is called.
package struct Splitter: Sendable {
  package let key: EventKey
  package let title: @Sendable (Int64) -> String
  /// The title for a reader, which has a process's own title in place of its name.
  fileprivate var caption: (@Sendable (Int64) -> String)?
}

extension Splitter {
  fileprivate init(_ field: EventField) { self.init(key: field.key, title: field.describe) }
}

/// The events that share one value of a key.
package struct EventGroup: Sendable {
  package let value: Int64
  package let title: String
  package let caption: String
  package var events: [Profile.Event] = []
  package var weight: Int64 = 0
}

extension Profile {
  /// The groups that have events, heaviest first. The profile must be summed by the splitter's key.
  package func groups(by splitter: Splitter) -> [EventGroup] {
    let values = values(of: splitter.key)
    var places = IndexMap()
    var groups: [EventGroup] = []
    for event in events {
      let value = values[Int(event.row)]
      let place = Int(places.number(UInt64(bitPattern: value)))
      if place == groups.count {
        let title = splitter.title(value)
        groups.append(EventGroup(value: value, title: title, caption: splitter.caption?(value) ?? title))
      }
      groups[place].events.append(event)
      groups[place].weight += event.weight
    }
    return groups.sorted { ($1.weight, $0.value) < ($0.weight, $1.value) }
  }
}

extension Session {
  package func title(of process: ProcessID) -> String {
    title(processes[process].name, id: processes[process].pid, run: processes[process].run)
  }

  package func title(of thread: ThreadID) -> String {
    title(
      threads[thread].name.isEmpty ? process(of: thread).name : threads[thread].name, id: threads[thread].tid,
      run: process(of: thread).run)
  }

  package func caption(of process: ProcessID) -> String {
    title(processes[process].title, id: processes[process].pid, run: processes[process].run)
  }

  package func caption(of thread: ThreadID) -> String {
    title(shownName(of: thread), id: threads[thread].tid, run: process(of: thread).run)
  }

  /// A thread that has no name of its own goes by its process's title.
  package func shownName(of thread: ThreadID) -> String {
    let (name, process) = (threads[thread].name, process(of: thread))
    return name.isEmpty || name == process.name ? process.title : name
  }

  /// IDs repeat between the runs of a merged session.
  private func title(_ name: String, id: Int32?, run: RunID) -> String {
    guard let id else { return name }
    return runs.count > 1 ? "\(name) (\(id), run \(run.index + 1))" : "\(name) (\(id))"
  }
}
