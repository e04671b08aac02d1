extension WeightColumn {
  package static let bytes = WeightColumn(name: "bytes", unit: .bytes)
  /// Allocations that their thread freed before its next.
  package static let temporary = WeightColumn(name: "temporary", unit: .count)
  /// These two depend on the scope, so they are worked out for each report.
  package static let liveBytes = WeightColumn(name: "live-bytes", unit: .bytes)
  package static let peakBytes = WeightColumn(name: "peak-bytes", unit: .bytes)
}

extension DetailColumn {
  /// What was asked for. Where allocations are sampled, their weights are larger.
  package static let size = DetailColumn("size")
  /// The number of an allocation, by which a release knows it.
  package static let serial = DetailColumn("serial")
  /// 1 where a block is not freed, but is one that libc or libstdc++ keeps until exit.
  package static let runtimeBuffer = DetailColumn("runtime-buffer")
}

extension EventTable {
  /// In place of the lifetime of a block that libc or libstdc++ keeps until exit. Like -1, it is no duration.
  package static let keptUntilExit: Int64 = -2

  package func isRuntimeBuffer(at row: Int) -> Bool { !durations.isEmpty && durations[row] == Self.keptUntilExit }
}

extension Series {
  /// A row for each block. Its duration is its lifetime, and is unknown if it was never freed.
  package static let allocations = Series(
    name: "allocations", kind: .allocations, columns: [.count, .temporary, .bytes], details: [.size, .serial])
  /// Only a file has these: the ends of blocks that were written while they still lived.
  package static let releases = Series(
    name: "releases", kind: .releases, columns: [.temporary], details: [.serial, .runtimeBuffer])

  /// Its columns, and those that a report can work out from them.
  package var offeredColumns: [WeightColumn] { columns + (isAllocations ? [.liveBytes, .peakBytes] : []) }
}

extension Run {
  /// Keys of `eventCounts`: how far the processes' resident memory grew, and how much of that the traced heap explains.
  package static let (residentGrowth, tracedGrowth) = ("resident growth", "traced growth")

  /// Whether it kept only some allocations, so that their weights are estimates.
  package var samplesAllocations: Bool { settings["sample-bytes"] != nil }

  /// What its events are called.
  package var noun: String {
    if countsInstructions { return Series.instructions.noun }
    if java == .calls { return "call" }
    if settings["trace"] == nil || samplesAllocations { return "sample" }
    return settings["trace"] == Tracing.malloc.rawValue ? "allocation" : "event"
  }
}

extension Session {
  package var allocations: Series? { series.first(where: \.isAllocations) }

  /// Gives each block the lifetime that its release says, and drops the releases. Those of blocks from before a window
  /// or a region have no effect.
  package mutating func applyReleases() {
    guard let blocksIndex = series.firstIndex(where: \.isAllocations),
      let releasesIndex = series.firstIndex(where: { $0.kind == .releases }),
      series[blocksIndex].details.contains(.serial)
    else { return }
    let releases = series[releasesIndex]
    series[blocksIndex].apply(releases)
    series.remove(at: releasesIndex)
  }
}

extension Series {
  /// Ends the blocks that `releases` name, and drops the serial numbers, which have no other use.
  fileprivate mutating func apply(_ releases: Series) {
    guard let serialDetail = details.firstIndex(of: .serial) else { return }
    details.remove(at: serialDetail)
    let serials = events.details.remove(at: serialDetail)
    guard !events.durations.isEmpty, let counts = weights(in: .count),
      let temporaryColumn = columns.firstIndex(of: .temporary),
      let releasedSerials = releases[.serial], let wasTemporary = releases.weights(in: .temporary)
    else { return }
    let areRuntimeBuffers = releases[.runtimeBuffer]
    for (row, serial) in releasedSerials.enumerated() {
      let block = serials.partitionPoint { $0 >= serial }
      guard block < serials.count, serials[block] == serial, let start = events.time(at: block),
        let end = releases.events.time(at: row)
      else { continue }
      events.durations[block] = areRuntimeBuffers?[row] == 1 ? EventTable.keptUntilExit : max(0, (end - start).count)
      events.weights[temporaryColumn][block] = wasTemporary[row] > 0 ? counts[block] : 0
    }
  }
}
