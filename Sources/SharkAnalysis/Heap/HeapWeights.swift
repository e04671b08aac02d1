import SharkModel

extension Series {
  /// The allocations with the weight `name` as a further column, where that is one which depends on the scope.
  func addingHeapWeight(named name: String?, scope: Scope, in session: Session) throws(Failure) -> Series {
    guard isAllocations, let bytes = weights(in: .bytes),
      let column = [WeightColumn.liveBytes, .peakBytes].first(where: { $0.name == name?.quantityKey }),
      !columns.contains(column)
    else { return self }
    let to = scope.to ?? .never
    let isLive: (Int) -> Bool
    if column == .liveBytes {
      isLive = { row in events.duration(at: row).map { (events.time(at: row) ?? .zero) + $0 >= to } ?? true }
    } else {
      let (peaks, end) = (try peakTimes(scope: scope, in: session), blockEnds(in: session))
      let peakOfThread = session.runOfThread.map { peaks[$0] }
      isLive = { row in
        let peak = peakOfThread[events.threads[row].index]
        return events.time(at: row) ?? .never <= peak && end(row) > peak.count
      }
    }
    var result = self
    result.columns.append(column)
    result.events.weights.append(bytes.indices.map { isLive($0) ? bytes[$0] : 0 })
    return result
  }

  /// For each run, when the heaps of the processes in scope were largest together, within the scope's times.
  private func peakTimes(scope: Scope, in session: Session) throws(Failure) -> [Nanoseconds] {
    var processes = Scope()
    processes.processes = scope.processes
    let isIn = try processes.threadFilter(in: session)
    let runs = session.runOfThread
    var rows = session.runs.map { _ in [Int32]() }
    for (row, thread) in events.threads.enumerated() where isIn[thread.index] {
      rows[runs[thread.index]].append(Int32(row))
    }
    return rows.map {
      HeapHistory($0, of: self, in: session).levels(in: [(scope.from ?? .zero)..<(scope.to ?? .never)])[0].peakTime
    }
  }
}
