import SharkBinary
import SharkModel

/// Recognises anonymous memory that holds an image's code at the image's own address. Programs replace their text with
/// such a copy to get huge pages.
struct CopiedCode {
  /// An image, and what to add to a runtime address to get its file address.
  typealias Placement = (binary: ImageFile, bias: UInt64)

  private var placements: [Int32: [Placement]] = [:]

  /// Compared at the start, the middle and the end of the code.
  private static let comparedBytes: UInt64 = 64
  /// A process keeps its first images, which are the ones that get copied, and not every plug-in that it loads.
  private static let mostPlacements = 64

  mutating func note(_ placement: Placement, in pid: Int32) {
    if placements[pid]?.count ?? 0 < Self.mostPlacements {
      placements[pid, default: []].append(placement)
    }
  }

  mutating func forget(_ pid: Int32) { placements[pid] = nil }

  /// `others` are images whose code has never been seen mapped.
  func original(of region: MappedRegion, in task: TaskID, others: [Placement], inspector: any ProcessInspector)
    -> Placement?
  {
    ((placements[task.pid] ?? []) + others).first { binary, bias in
      let start = region.range.lowerBound.value &+ bias
      let end = region.range.upperBound.value &+ bias
      guard start < end,
        let code = binary.codeRanges.first(where: { $0.overlaps(start..<end) })?.clamped(to: start..<end),
        code.count >= Self.comparedBytes
      else { return false }
      let last = code.upperBound - Self.comparedBytes
      return [code.lowerBound, code.lowerBound + (last - code.lowerBound) / 2, last].allSatisfy { address in
        let count = Int(Self.comparedBytes)
        let inFile = binary.code(at: FileAddress(address), count: count)
        return inFile.count == count
          && inspector.memory(of: task, at: RuntimeAddress(address &- bias), count: count) == inFile
      }
    }
  }
}
