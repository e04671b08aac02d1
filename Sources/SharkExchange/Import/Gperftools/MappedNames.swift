import SharkModel
import SharkSymbols
import SharkSystem

/// Makes frames of the addresses in a profile of gperftools, by the copy of `/proc/PID/maps` at its end.
struct MappedNames {
  private struct Code {
    let image: ImageID
    let bias: UInt64
    let namer: ImageNamer
  }

  private let binaries: StoredBinaries
  /// By their addresses.
  private let regions: [MappedRegion]
  private var code: [RuntimeAddress: Code] = [:]
  private var frames: [UInt64: FrameID] = [:]

  init(maps: TextSlice, binaries: StoredBinaries) {
    self.binaries = binaries
    let lines = TextLines(UnsafeRawBufferPointer(rebasing: maps))
    regions = lines.compactMap { MappedRegion(mapsLine: $0.line.trimmed.name[...]) }
      .sorted { $0.range.lowerBound < $1.range.lowerBound }
  }

  var isEmpty: Bool { regions.isEmpty }

  /// `addresses` go from the leaf up. They are return addresses, but for the first if the leaf `wasInterrupted`.
  mutating func stack(of addresses: [UInt64], wasInterrupted: Bool, in draft: inout SessionDraft) -> StackID {
    var stack = StackID.absent
    for (depth, written) in addresses.enumerated().reversed() where written != 0 {
      let address = depth == 0 && wasInterrupted ? written : written - 1
      let frame = frames[address] ?? makeFrame(at: RuntimeAddress(address), in: &draft)
      frames[address] = frame
      stack = draft.stack(frame, under: stack)
    }
    return stack
  }

  private mutating func makeFrame(at address: RuntimeAddress, in draft: inout SessionDraft) -> FrameID {
    guard let region = regions.last(atOrBefore: address, by: \.range.lowerBound), region.range.contains(address) else {
      return draft.frame(SourceLocation(.unknown(in: nil)))
    }
    guard region.path.hasPrefix("/") else {
      return draft.frame(SourceLocation(.unknown(in: region.path.isEmpty ? nil : Library(imported: region.path))))
    }
    let found = code[region.range.lowerBound] ?? open(region, in: &draft)
    code[region.range.lowerBound] = found
    let frame = Frame(.code, image: found.image, address: FileAddress(address.value &+ found.bias))
    return draft.add(frame, named: found.namer.locations(at: frame.address))
  }

  /// The profile has no build IDs, so the file at a mapping's own path serves only while it has the same inode.
  private func open(_ region: MappedRegion, in draft: inout SessionDraft) -> Code {
    let isSameFile = FileStatus(path: region.path)?.inode == region.inode
    let (image, bias, namer) = binaries.namer(for: region, mayBeLocal: isSameFile)
    return Code(image: draft.add(image), bias: bias, namer: namer)
  }
}
