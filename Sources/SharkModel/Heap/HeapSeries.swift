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
}

extension Series {
  /// A row for each block. Its duration is its lifetime, and is unknown if it was never freed.
  package static let allocations = Series(
    name: "allocations", period: nil, columns: [.count, .temporary, .bytes], details: [.size, .serial])
  /// Only a file has these: the ends of blocks that were written while they still lived.
  package static let releases = Series(name: "releases", period: nil, columns: [.temporary], details: [.serial])

  package var isAllocations: Bool { name == Self.allocations.name && columns.starts(with: Self.allocations.columns) }
}

extension Run {
  /// Keys of `eventCounts`: how far the processes' resident memory grew, and how much of that the traced heap explains.
  package static let (residentGrowth, tracedGrowth) = ("resident growth", "traced growth")

  /// Whether it kept only some allocations, so that their weights are estimates.
  package var samplesAllocations: Bool { settings["sample-bytes"] != nil }

  /// What its events are called.
  package var noun: String {
    java == .calls
      ? "call"
      : settings["trace"] == nil || samplesAllocations
        ? "sample" : settings["trace"] == Tracing.malloc.rawValue ? "allocation" : "event"
  }
}

extension Session {
  package var allocations: Series? { series.first(where: \.isAllocations) }

  /// Gives each block the lifetime that its release says, and drops the releases. Those of blocks from before a window
  /// or a region have no effect.
  package mutating func applyReleases() {
    guard let index = series.firstIndex(where: \.isAllocations), series[index].details.last == .serial,
      let other = series.firstIndex(where: { $0.name == Series.releases.name })
    else { return }
    let (releases, serials) = (series[other], series[index].events.details.removeLast())
    series[index].details.removeLast()
    var blocks = exchange(&series[index].events, with: EventTable(columnCount: 0))
    for (row, serial) in (releases[.serial] ?? []).enumerated() where !blocks.durations.isEmpty {
      let block = serials.partitionPoint { $0 >= serial }
      guard block < serials.count, serials[block] == serial, let start = blocks.time(at: block),
        let end = releases.events.time(at: row)
      else { continue }
      blocks.durations[block] = max(0, (end - start).count)
      blocks.weights[1][block] = releases.events.weights[0][row] > 0 ? blocks.weights[0][block] : 0
    }
    series[index].events = blocks
    series.remove(at: other)
  }
}
