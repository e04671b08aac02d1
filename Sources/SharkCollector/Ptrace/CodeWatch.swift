import SharkModel
import SharkSystem

/// Follows one process's executable mappings, of which the kernel reports nothing to a tracer. Reading them all is slow,
/// so that is done only on a sign of change.
struct CodeWatch {
  /// In the order of their addresses.
  private var regions: [MappedRegion] = []
  private(set) var vdso: Range<RuntimeAddress>?
  private var parsed: [ArraySlice<UInt8>: MappedRegion] = [:]
  private var codeSize: UInt64?
  /// Once it has unloaded a library, another of the same size may take that place at any time.
  private var unloadsLibraries = false

  /// Whether there is a sign that the mappings have changed.
  func isStale(codeSize size: UInt64?) -> Bool { unloadsLibraries || size != nil && size != codeSize }

  func region(at address: RuntimeAddress) -> MappedRegion? {
    let index = regions.partitionPoint { $0.range.upperBound > address }
    return index < regions.count && regions[index].range.contains(address) ? regions[index] : nil
  }

  /// Whether the region's file is still mapped there.
  static func isMapped(_ region: MappedRegion, in task: TaskID) -> Bool {
    guard region.inode != 0 else { return true }
    let bounds = [region.range.lowerBound, region.range.upperBound].map { String($0.value, radix: 16) }
    return Files.linkTarget(of: "/proc/\(task.tid)/map_files/\(bounds[0])-\(bounds[1])") == region.path
  }

  /// Reads them again, and returns those that are new.
  mutating func update(_ task: TaskID, codeSize size: UInt64?) -> [MappedRegion] {
    let lines = LiveProcess(task.tid).executableMapLines
    guard !lines.isEmpty else { return [] }
    var earlier = exchange(&parsed, with: [:])
    var added: [MappedRegion] = []
    regions = lines.compactMap { line in
      let known = earlier.removeValue(forKey: line)
      guard let region = known ?? MappedRegion(mapsLine: line) else { return nil }
      if known == nil { added.append(region) }
      parsed[line] = region
      return region
    }
    // The loader maps a whole file first, and then its parts over that.
    let inodes = Set(regions.map(\.inode))
    if earlier.values.contains(where: { $0.inode != 0 && !inodes.contains($0.inode) }) { unloadsLibraries = true }
    codeSize = size ?? codeSize
    vdso = regions.last { $0.path == MappedRegion.vdsoPath }?.range
    return added
  }
}
