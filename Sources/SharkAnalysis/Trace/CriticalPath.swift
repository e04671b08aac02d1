import SharkModel

/// The chain of processes that decided how long a process tree took, inferred from their starts and ends. Going back from the
/// end, a process is taken to have waited for the child that ended last.
package struct CriticalPath {
  package struct Step: Equatable {
    package let process: ProcessID
    package let times: Range<Nanoseconds>
  }

  /// In time order. They cover the life of the longest-lived root within `times`.
  package private(set) var steps: [Step] = []

  package init(of processes: [RecordedProcess], during times: Range<Nanoseconds>) {
    func life(_ id: ProcessID) -> Range<Nanoseconds> {
      let start = processes[id].start ?? .zero
      return (start..<max(start, processes[id].end ?? .never)).clamped(to: times)
    }
    var children: [ProcessID: [ProcessID]] = [:]
    for id in processes.ids where !life(id).isEmpty && processes[id].pid != 0 {
      children[processes[id].parent, default: []].append(id)
    }
    /// With those that ended last at the end. One that was mostly on a CPU did not spend its life waiting for them.
    func awaited(by id: ProcessID) -> [ProcessID] {
      let end = processes[id].end ?? times.upperBound
      guard (processes[id].cpuTime ?? .zero).count <= (end - (processes[id].start ?? .zero)).count / 2 else {
        return []
      }
      return (children[id] ?? []).sorted { (life($0).upperBound, $0) < (life($1).upperBound, $1) }
    }
    guard let root = children[.absent]?.max(by: { life($0).length < life($1).length }) else { return }
    var path = [(process: root, awaited: awaited(by: root))]
    var time = life(root).upperBound
    while let process = path.last?.process {
      let start = min(time, life(process).lowerBound)
      var child = path[path.count - 1].awaited.popLast()
      while let known = child, life(known).upperBound > time { child = path[path.count - 1].awaited.popLast() }
      let reached = child.map { max(start, life($0).upperBound) } ?? start
      if reached < time { steps.append(Step(process: process, times: reached..<time)) }
      time = reached
      if let child { path.append((child, awaited(by: child))) } else { path.removeLast() }
    }
    steps.reverse()
  }
}
