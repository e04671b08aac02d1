import SharkModel

extension Series {
  /// The allocations with the query's weight as a further column, where that is one which depends on the scope.
  package func addingHeapWeight(of query: Query, in session: Session) throws(Failure) -> Series {
    guard isAllocations, let bytesColumn = columns.firstIndex(of: .bytes),
      let column = [WeightColumn.liveBytes, .peakBytes].first(where: { $0.name == query.weight?.quantityKey }),
      !columns.contains(column)
    else { return self }
    let isLive = column == .liveBytes ? Self.liveTest(of: query) : try peakTest(scope: query.scope, in: session)
    var result = self
    result.seal()
    result.stored.census.weights.append(0)
    result.columns.append(column)
    result.events.weights.append([])
    result.stored.blocks = result.stored.blocks.map { block in
      EventBlock(bounds: block.bounds) { choice throws(Failure) in
        var table = try block.load(choice.has(column) ? choice + HeapHistory.columns : choice)
        table.weights.append(
          choice.has(column) ? zip(isLive(table), table.weights[bytesColumn]).map { $0 ? $1 : 0 } : [])
        return table
      }
    }
    return result
  }

  /// For each block, whether it is live at the end of the scope.
  private static func liveTest(of query: Query) -> @Sendable (EventTable) -> [Bool] {
    let to = query.scope.to ?? .never
    let setsAside = query.setsRuntimeBuffersAside
    return { events in
      (0..<events.count).map { row in
        events.duration(at: row).map { (events.time(at: row) ?? .zero) + $0 >= to }
          ?? !(setsAside && events.isRuntimeBuffer(at: row))
      }
    }
  }

  /// For each block, whether it is live at the peak of its run.
  private func peakTest(scope: Scope, in session: Session) throws(Failure) -> @Sendable (EventTable) -> [Bool] {
    let peaks = try peakTimes(scope: scope, in: session)
    let peakOfThread = session.runOfThread.map { peaks[$0] }
    return { [blank = emptied] events in
      blank.holding(events).blockEnds(in: session).enumerated().map { row, end in
        let peak = peakOfThread[events.threads[row].index]
        return events.time(at: row) ?? .never <= peak && end > peak.count
      }
    }
  }

  /// For each run, when the heaps of the processes in scope were largest together, within the scope's times.
  private func peakTimes(scope: Scope, in session: Session) throws(Failure) -> [Nanoseconds] {
    var processes = Scope()
    processes.processes = scope.processes
    let times = [(scope.from ?? .zero)..<(scope.to ?? .never)]
    let blocks = try Selector(processes, in: session).blocks(of: self)
    var peaks = session.runs.map { _ in HeapHistory(over: times).levels[0].peakTime }
    for (run, _, history) in try histories(of: blocks, by: nil, over: times, in: session) {
      peaks[run.index] = history.levels[0].peakTime
    }
    return peaks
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
    let isRuntimeBuffer = value(of: .runtimeBuffer)
    let blocks = events.filter { isRuntimeBuffer($0) == 1 }
    return (blocks.reduce(0) { $0 + count($1) }, blocks.reduce(0) { $0 + bytes($1) })
  }
}
