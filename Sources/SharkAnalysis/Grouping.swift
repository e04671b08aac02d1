import SharkModel

/// How `--by` splits a profile.
package enum Grouping: String, CaseIterable, Sendable {
  case process, name, thread, cpu
}

/// The events of one process, name, thread or CPU.
package struct EventGroup: Sendable {
  package let title: String
  /// The title for a reader, which has a process's own title in place of its name.
  package let caption: String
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
      func caption() -> String {
        grouping == .process
          ? session.caption(of: process) : grouping == .thread ? session.caption(of: thread) : title()
      }
      groups[index, default: EventGroup(title: title(), caption: caption(), index: index)].add(event)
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
