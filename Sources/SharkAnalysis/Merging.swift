import SharkModel

extension Session {
  /// Adds all of `other`, with its runs and processes apart from those that are here.
  package mutating func merge(_ other: Session) throws(Failure) {
    var other = other
    for index in other.series.indices {
      other.series[index].orderColumns(like: series(named: other.series[index].name))
    }
    try checkUnits(against: other)
    let (firstRun, firstProcess, firstThread) = (runs.count, processes.count, threads.count)
    let (firstImage, firstFrame, firstStack) = (images.count, frames.count, stacks.count)
    guard
      max(firstStack + other.stacks.count, firstFrame + other.frames.count, eventCount + other.eventCount)
        <= Limits.tableEntries
    else {
      throw Failure(
        "together they have over \(Limits.tableEntries.grouped) stacks, frames or events.", "Merge fewer at a time.")
    }

    let hostIDs = other.hosts.map { host in hosts.firstIndex(of: host).map { HostID($0) } ?? hosts.add(host) }
    runs += other.runs.map { changing($0) { $0.host = $0.host.exists ? hostIDs[$0.host.index] : .absent } }
    processes += other.processes.map {
      changing($0) { ($0.run, $0.parent) = ($0.run.shifted(by: firstRun), $0.parent.shifted(by: firstProcess)) }
    }
    threads += other.threads.map { changing($0) { $0.process = $0.process.shifted(by: firstProcess) } }
    images += other.images
    frames += other.frames.map { changing($0) { $0.image = $0.image.shifted(by: firstImage) } }
    stacks.nodes += other.stacks.nodes.map {
      $0.shifted(stacks: firstStack, labels: firstFrame)
    }
    names.assign(
      other.frames.ids.map { frame in changing(other.names.name(of: frame)) { $0.frame = frame.shifted(by: firstFrame) }
      })
    code += other.code.filter { new in !code.contains { $0.start == new.start && $0.image.isSameBuild(as: new.image) } }
    // Of two versions of a file, neither is right for all the runs.
    for new in other.sources {
      guard let index = sources.firstIndex(where: { $0.path == new.path }) else {
        sources.append(new)
        continue
      }
      if sources[index].bytes != new.bytes { sources[index].isStale = true }
    }
    notes += other.notes.filter { !notes.contains($0) }
    var known = Dictionary(zip(texts, texts.ids)) { first, _ in first }
    let textIDs = other.texts.map { text in
      let id = known[text] ?? texts.add(text)
      known[text] = id
      return id
    }

    for var added in other.series {
      added.events.threads = added.events.threads.map { $0.shifted(by: firstThread) }
      added.mapStacks { $0.shifted(by: firstStack) }
      added.mapDetails(of: .text) { textIDs[$0].index }
      guard let index = series.firstIndex(where: { $0.name == added.name }) else {
        series.append(added)
        continue
      }
      series[index].events.append(contentsOf: added.events)
      if series[index].period?.describes(added.period) == false { series[index].period = nil }
    }
  }

  private func checkUnits(against other: Session) throws(Failure) {
    // Any session may have signposts, or not.
    func describe(_ list: [Series]) -> String {
      list.filter { $0.traceKind != .signposts }.map {
        "\($0.name) (\($0.columns.map { $0.unit == .count ? $0.name : "\($0.name) in \($0.unit.rawValue)" }.joined(separator: ", ")))"
      }.sorted().joined(separator: "; ")
    }
    if series.isEmpty || other.series.isEmpty { return }
    guard describe(series) == describe(other.series) else {
      throw Failure(
        "their units differ: \(describe(other.series)) cannot be added to \(describe(series)).",
        "Merge only sessions of one kind.")
    }
    for added in other.series {
      guard series(named: added.name).map({ $0.columns == added.columns && $0.details == added.details }) != false
      else {
        throw Failure("their \(added.name) have different columns.", "Merge only sessions of one version of Shark.")
      }
      let sums = series.first { $0.name == added.name }.map {
        zip($0.events.weights, added.events.weights).map { $0.reduce(0, +) + $1.reduce(0, +) }
      }
      if sums?.contains(where: { $0 > Limits.totalWeight }) == true {
        throw Failure("their weights add up to more than 2^61.", "Merge fewer at a time.")
      }
    }
  }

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
    for index in series.indices {
      series[index].events.threads = series[index].events.threads.map { newThreadIDs[$0.index] }
    }
  }
}

extension Period {
  /// Periods differ by their random shift. Past a twentieth, no one period describes both series.
  fileprivate func describes(_ other: Period?) -> Bool {
    guard let other, other.unit == unit else { return false }
    return abs(amount - other.amount) <= amount / 20
  }
}

extension Series {
  /// Profiles from pprof can differ in nothing but which column is the default, and so the last.
  fileprivate mutating func orderColumns(like model: Series?) {
    guard let order = model?.columns.compactMap(columns.firstIndex), order.sorted() == Array(columns.indices) else {
      return
    }
    (columns, events.weights) = (order.map { columns[$0] }, order.map { events.weights[$0] })
  }
}

private func changing<Value>(_ value: Value, _ change: (inout Value) -> Void) -> Value {
  var copy = value
  change(&copy)
  return copy
}
