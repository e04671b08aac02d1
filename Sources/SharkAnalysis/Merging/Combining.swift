import SharkModel

extension Session {
  /// Makes one process of all that share a name, and one thread of its threads that do. A combined process has no
  /// ID, and lasts from the first start to the last end.
  package mutating func combineProcessesByName() {
    var (combinedProcesses, combinedThreads) = ([RecordedProcess](), [RecordedThread]())
    var (processIDs, threadIDs) = ([String: ProcessID](), [ProcessID: [String: ThreadID]]())
    func sum(_ left: Nanoseconds?, _ right: Nanoseconds?) -> Nanoseconds? {
      left.flatMap { left in right.map { min(left + $0, .never) } }
    }

    for process in processes {
      guard let id = processIDs[process.name] else {
        processIDs[process.name] = combinedProcesses.add(changing(process) { $0.parent = .absent })
        continue
      }
      var both = RecordedProcess(run: combinedProcesses[id].run, pid: nil, name: process.name)
      both.arguments = combinedProcesses[id].arguments == process.arguments ? process.arguments : []
      both.start = combinedProcesses[id].start.flatMap { start in process.start.map { min(start, $0) } }
      both.end = combinedProcesses[id].end.flatMap { end in process.end.map { max(end, $0) } }
      both.cpuTime = sum(combinedProcesses[id].cpuTime, process.cpuTime)
      combinedProcesses[id] = both
    }
    let newThreadIDs = threads.map { thread in
      let process = processIDs[processes[thread.process].name] ?? .absent
      guard let id = threadIDs[process]?[thread.name] else {
        let id = combinedThreads.add(changing(thread) { $0.process = process })
        threadIDs[process, default: [:]][thread.name] = id
        return id
      }
      let time = sum(combinedThreads[id].cpuTime, thread.cpuTime)
      combinedThreads[id] = changing(RecordedThread(process: process, tid: nil, name: thread.name)) {
        $0.cpuTime = time
      }
      return id
    }
    (processes, threads) = (combinedProcesses, combinedThreads)
    for index in series.indices { series[index].renumber(by: Renumbering(threads: newThreadIDs)) }
  }
}
