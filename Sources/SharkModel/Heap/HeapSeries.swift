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
  /// What is behind a mapping: `anonymous`, `reserved` or `file`.
  package static let backing = DetailColumn("backing", .text)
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
  /// The same two for mappings.
  package static let mappings = Series(
    name: "mappings", kind: .mappings, columns: allocations.columns, details: [.size, .backing, .serial])
  package static let unmappings = Series(
    name: "unmappings", kind: .unmappings, columns: releases.columns, details: releases.details)

  /// Its columns, and those that a report can work out from them.
  package var offeredColumns: [WeightColumn] { columns + (isAllocations ? [.liveBytes, .peakBytes] : []) }
}

extension Run {
  /// Keys of `eventCounts`: how far the processes' resident memory grew, and how much of that the traced heap explains.
  package static let (residentGrowth, tracedGrowth) = ("resident growth", "traced growth")
  /// The most that the processes had mapped by themselves.
  package static let mappedPeak = "mapped peak"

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

  /// The places of some blocks and of their releases, where it has releases to apply.
  package var pendingReleases: (blocks: Int, releases: Int)? {
    for (blocks, own) in series.enumerated() where own.isAllocations && own.details.contains(.serial) {
      let kind: Series.Kind = own.kind == .mappings ? .unmappings : .releases
      if let releases = series.firstIndex(where: { $0.kind == kind }) { return (blocks, releases) }
    }
    return nil
  }

  /// In a session in memory: gives each block the lifetime that its release says, and drops the releases and the serial
  /// numbers, which have no other use. Releases of blocks from before a window or a region have no effect.
  package mutating func applyReleases() {
    while let (blocks, releases) = pendingReleases, let serial = series[blocks].details.firstIndex(of: .serial) {
      series[blocks].apply(series[releases].releaseRows)
      series[blocks].details.remove(at: serial)
      series[blocks].events.details.remove(at: serial)
      series.remove(at: releases)
    }
  }
}

/// The end of a block.
package struct Release: Sendable {
  package let serial: Int64
  package let time: Int64
  package let wasTemporary: Bool
  package let isRuntimeBuffer: Bool

  package init(serial: Int64, time: Int64, wasTemporary: Bool, isRuntimeBuffer: Bool) {
    self.serial = serial
    self.time = time
    self.wasTemporary = wasTemporary
    self.isRuntimeBuffer = isRuntimeBuffer
  }
}

extension Series {
  /// Of a series of releases: those in memory.
  package var releaseRows: [Release] {
    guard let serials = self[.serial], let wasTemporary = weights(in: .temporary) else { return [] }
    let areRuntimeBuffers = self[.runtimeBuffer]
    return serials.indices.compactMap { row in
      events.time(at: row).map {
        Release(
          serial: serials[row], time: $0.count, wasTemporary: wasTemporary[row] > 0,
          isRuntimeBuffer: areRuntimeBuffers?[row] == 1)
      }
    }
  }

  /// The columns of the allocations that `apply` reads and changes.
  package static let releasedColumns = ColumnChoice(
    times: true, durations: true, weights: [.count, .temporary], details: [.serial])

  /// Ends the blocks in memory that `releases` name.
  package mutating func apply(_ releases: [Release]) {
    guard !events.durations.isEmpty, let serials = self[.serial], let counts = weights(in: .count),
      let temporaryColumn = columns.firstIndex(of: .temporary)
    else { return }
    for release in releases {
      let block = serials.partitionPoint { $0 >= release.serial }
      guard block < serials.count, serials[block] == release.serial, let start = events.time(at: block) else {
        continue
      }
      events.durations[block] = release.isRuntimeBuffer ? EventTable.keptUntilExit : max(0, release.time - start.count)
      events.weights[temporaryColumn][block] = release.wasTemporary ? counts[block] : 0
    }
  }
}
