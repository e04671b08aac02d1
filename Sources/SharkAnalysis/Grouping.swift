import SharkModel

/// How `--by` splits a profile.
package enum Grouping: String, CaseIterable, Sendable {
  case process, name, thread, cpu
}

/// The events of one process, name, thread or CPU.
package struct EventGroup: Sendable {
  package let title: String
  /// The process, thread or CPU's place in the session.
  package let index: Int
  package var events: [Profile.Event] = []
  package var weight: Int64 = 0
}

extension Profile {
  /// The groups that have events, heaviest first.
  package func groups(by grouping: Grouping) -> [EventGroup] {
    var names = Interner<String>()
    let nameIndexes = session.processes.map { names.intern($0.name).index }
    var groups: [Int: EventGroup] = [:]
    for event in events {
      let thread = thread(of: event)
      let process = session.threads[thread].process
      let index =
        switch grouping {
        case .process: process.index
        case .name: nameIndexes[process.index]
        case .thread: thread.index
        case .cpu: cpu(of: event) ?? -1
        }
      func title() -> String {
        switch grouping {
        case .process: session.title(of: process)
        case .name: session.processes[process].name
        case .thread: session.title(of: thread)
        case .cpu: index < 0 ? "unknown CPU" : "CPU \(index)"
        }
      }
      groups[index, default: EventGroup(title: title(), index: index)].add(event)
    }
    return groups.values.sorted { ($1.weight, $0.index) < ($0.weight, $1.index) }
  }
}

extension EventGroup {
  fileprivate mutating func add(_ event: Profile.Event) {
    events.append(event)
    weight += event.weight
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

  /// IDs repeat between the runs of a merged session.
  private func title(_ name: String, id: Int32?, run: RunID) -> String {
    guard let id else { return name }
    return runs.count > 1 ? "\(name) (\(id), run \(run.index + 1))" : "\(name) (\(id))"
  }
}
