import SharkModel
import SharkSystem
import Synchronization

/// Gives stored allocations the lifetimes that later chunks say. A release may come any time after its allocation, so
/// when a lifetime is first asked for, all releases are sorted by the block of events that they belong to.
final class LateReleases: Sendable {
  private let allocations: Series
  private let releases: Series
  private let buckets = Mutex<ByteBuckets?>(nil)

  private struct Flags: OptionSet {
    let rawValue: UInt8

    static var temporary: Flags { Flags(rawValue: 1) }
    static var runtimeBuffer: Flags { Flags(rawValue: 2) }
  }

  private init(allocations: Series, releases: Series) {
    self.allocations = allocations
    self.releases = releases
  }

  /// Drops the session's releases and serial numbers, which have no other use.
  static func apply(to session: inout Session) {
    while let (blocks, releases) = session.pendingReleases,
      let serial = session.series[blocks].details.firstIndex(of: .serial)
    {
      apply(releasesAt: releases, toBlocksAt: blocks, serial: serial, in: &session)
    }
  }

  private static func apply(
    releasesAt releasesIndex: Int, toBlocksAt blocksIndex: Int, serial: Int, in session: inout Session
  ) {
    let late = LateReleases(allocations: session.series[blocksIndex], releases: session.series[releasesIndex])
    session.series[blocksIndex].stored.blocks = late.allocations.stored.blocks.enumerated().map { index, block in
      var bounds = block.bounds
      bounds.lastEnd = .max
      return EventBlock(bounds: bounds) { choice throws(Failure) in
        var table = try late.load(block, at: index, choice)
        table.details.remove(at: serial)
        return table
      }
    }
    session.series[blocksIndex].details.remove(at: serial)
    session.series[blocksIndex].events.details.remove(at: serial)
    session.series.remove(at: releasesIndex)
  }

  private func load(_ block: EventBlock, at index: Int, _ choice: ColumnChoice) throws(Failure) -> EventTable {
    guard choice.durations || choice.has(.temporary), releases.eventCount > 0 else { return try block.load(choice) }
    let sorted = try buckets.withLock { known throws(Failure) in
      let sorted = if let known { known } else { try sortReleases() }
      known = sorted
      return sorted
    }
    var part = allocations.holding(try block.load(choice + Series.releasedColumns))
    for piece in 0..<sorted.pieceCount(of: index) { part.apply(Self.unpack(try sorted.piece(piece, of: index))) }
    return part.events
  }

  private func sortReleases() throws(Failure) -> ByteBuckets {
    let firsts = allocations.stored.blocks.reader(of: ColumnChoice(details: [.serial])) { [allocations] in
      allocations.holding($0)[.serial]?.first ?? .max
    }
    var firstSerials: [Int64] = []
    while let serial = try firsts.next() { firstSerials.append(serial) }

    let parts = releases.stored.blocks.reader(of: .all) { [releases, firstSerials] table in
      var byBlock: [Int: [Release]] = [:]
      for release in releases.holding(table).releaseRows {
        byBlock[firstSerials.partitionPoint { $0 > release.serial } - 1, default: []].append(release)
      }
      return byBlock.mapValues(Self.pack)
    }
    var sorted = ByteBuckets()
    while let part = try parts.next() {
      for (block, bytes) in part where block >= 0 { try sorted.append(bytes, to: block) }
    }
    return sorted
  }

  /// Their number, and then each as its flags and its differences from the one before.
  private static func pack(_ releases: [Release]) -> [UInt8] {
    var bytes: [UInt8] = []
    bytes.append(varint: UInt64(releases.count))
    var previous = (serial: Int64(0), time: Int64(0))
    for release in releases {
      let flags: Flags = [release.wasTemporary ? .temporary : [], release.isRuntimeBuffer ? .runtimeBuffer : []]
      bytes.append(flags.rawValue)
      bytes.append(varint: (release.serial &- previous.serial).zigzag)
      bytes.append(varint: (release.time &- previous.time).zigzag)
      previous = (release.serial, release.time)
    }
    return bytes
  }

  private static func unpack(_ bytes: [UInt8]) -> [Release] {
    bytes.reading { start in
      var reader = start
      var releases: [Release] = []
      while let count = try? reader.varint() {
        var (serial, time) = (Int64(0), Int64(0))
        for _ in 0..<count {
          let flags = Flags(rawValue: (try? reader.read()) ?? 0)
          serial &+= (try? reader.signedVarint()) ?? 0
          time &+= (try? reader.signedVarint()) ?? 0
          releases.append(
            Release(
              serial: serial, time: time, wasTemporary: flags.contains(.temporary),
              isRuntimeBuffer: flags.contains(.runtimeBuffer)))
        }
      }
      return releases
    }
  }
}
