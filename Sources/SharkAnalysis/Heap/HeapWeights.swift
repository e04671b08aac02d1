import SharkModel

extension Series {
  /// The allocations with the query's weight as a further column, where that is one which depends on the scope.
  func addingHeapWeight(of query: Query, in session: Session) throws(Failure) -> Series {
    let scope = query.scope
    guard isAllocations, let bytes = weights(in: .bytes),
      let column = [WeightColumn.liveBytes, .peakBytes].first(where: { $0.name == query.weight?.quantityKey }),
      !columns.contains(column)
    else { return self }
    let to = scope.to ?? .never
    let isLive: (Int) -> Bool
    if column == .liveBytes {
      isLive = { row in
        events.duration(at: row).map { (events.time(at: row) ?? .zero) + $0 >= to }
          ?? !(query.setsRuntimeBuffersAside && events.isRuntimeBuffer(at: row))
      }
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

extension Query {
  /// Before the end, a runtime's buffer is as live as any other block.
  fileprivate var setsRuntimeBuffersAside: Bool { !showsRuntimeBuffers && scope.to == nil }
}

extension Profile {
  /// The blocks that were never freed, and that `live-bytes` leaves out.
  package var blocksSetAside: (count: Int64, bytes: Int64) {
    guard column == .liveBytes, query.setsRuntimeBuffersAside else { return (0, 0) }
    let (count, bytes) = (weight(.count), weight(.bytes))
    let blocks = events.filter { series.events.isRuntimeBuffer(at: Int($0.row)) }
    return (blocks.reduce(0) { $0 + count($1) }, blocks.reduce(0) { $0 + bytes($1) })
  }
}
