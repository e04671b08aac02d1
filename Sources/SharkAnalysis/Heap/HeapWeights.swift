import SharkModel

extension Series {
  /// The allocations with the weight `name` as a further column, where that is one which depends on the scope.
  func addingHeapWeight(named name: String?, scope: Scope, in session: Session) throws(Failure) -> Series {
    guard isAllocations,
      let column = [WeightColumn.liveBytes, .peakBytes].first(where: { $0.name == name?.lowercased() }),
      !columns.contains(column)
    else { return self }
    let (bytes, to) = (events.weights[2], scope.to ?? .never)
    let isLive: (Int) -> Bool
    if column == .liveBytes {
      isLive = { row in events.duration(at: row).map { (events.time(at: row) ?? .zero) + $0 >= to } ?? true }
    } else {
      let (peaks, end) = (try peakTimes(scope: scope, in: session), blockEnds(in: session))
      let peakOfThread = session.threads.map { peaks[session.processes[$0.process].run.index] }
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
    let runs = session.threads.map { session.processes[$0.process].run.index }
    var rows = session.runs.map { _ in [Int32]() }
    for (row, thread) in events.threads.enumerated() where isIn[thread.index] {
      rows[runs[thread.index]].append(Int32(row))
    }
    return rows.map {
      HeapHistory($0, of: self, in: session).levels(in: [(scope.from ?? .zero)..<(scope.to ?? .never)])[0].peakTime
    }
  }
}

extension StackList {
  /// The ways into the allocator that a language's runtime adds.
  private static let wrappers: Set<String> = [
    "operator new", "operator new[]", "__rdl_alloc", "__rdl_alloc_zeroed", "__rdl_realloc", "__rust_alloc",
    "__rust_alloc_zeroed", "__rust_realloc", "swift_slowAlloc", "swift_slowAllocTyped", "swift::swift_slowAllocTyped",
    "swift_allocObject", "_swift_allocObject_",
  ]

  /// Ends each stack at the function that called the allocator, by whichever of those ways.
  mutating func trimAllocators(sites: SiteTable) {
    let isWrapper = sites.catalog.functions.map {
      Self.wrappers.contains($0.name.hasPrefix("__rustc::") ? String($0.name.dropFirst(9)) : $0.name)
        || $0.library?.name.hasPrefix("libshark-heap") == true || $0.name.hasPrefix("alloc::alloc::")
        || $0.name.hasPrefix("<alloc::alloc::")
        || ($0.library?.name.hasPrefix("ld-linux") == true && ["malloc", "calloc", "realloc"].contains($0.name))
    }
    // What is inlined into a wrapper goes with it; what it calls, such as a new-handler, is a caller in its own right.
    var ends: [StackID] = []
    for (index, node) in tree.nodes.enumerated() {
      let (site, parent) = (sites[node.label], node.parent)
      let isInlinedInOne =
        parent.exists && ends[parent.index] != parent && sites[tree[parent].label].frame == site.frame
      ends.append(
        parent.exists && (isWrapper[site.function.index] || isInlinedInOne) ? ends[parent.index] : StackID(index))
    }
    for index in leaves.indices where leaves[index].exists { leaves[index] = ends[leaves[index].index] }
  }
}
