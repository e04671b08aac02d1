import SharkModel

extension MappedRegion {
  package init?(mapsLine bytes: ArraySlice<UInt8>) { self.init(mapsLine: String(argument: Array(bytes))[...]) }

  /// Reads a line of `/proc/PID/maps`; nil if it is malformed.
  package init?(mapsLine line: Substring) {
    let fields = line.split(separator: " ", maxSplits: 5)
    guard fields.count >= 5 else { return nil }
    let bounds = fields[0].split(separator: "-").compactMap { UInt64($0, radix: 16) }
    let numbers = fields[3].split(separator: ":").compactMap { UInt32($0, radix: 16) }
    guard bounds.count == 2, bounds[0] < bounds[1], numbers.count == 2, let offset = UInt64(fields[2], radix: 16) else {
      return nil
    }
    let path = fields.count > 5 ? String(fields[5].drop { $0 == " " }) : ""
    self.init(range: RuntimeAddress(bounds[0])..<RuntimeAddress(bounds[1]), fileOffset: offset, path: path)
    device = UInt64(numbers[0]) << 32 | UInt64(numbers[1])
    (inode, isShared) = (UInt64(fields[4]) ?? 0, fields[1].hasSuffix("s"))
  }
}

extension LiveProcess {
  package var executableRegions: [MappedRegion] { executableMapLines.compactMap(MappedRegion.init(mapsLine:)) }
  package var regions: [MappedRegion] { mapLines.compactMap(MappedRegion.init(mapsLine:)) }

  package var executableMapLines: [ArraySlice<UInt8>] {
    mapLines.filter { line in line.drop { $0 != UInt8(ascii: " ") }.prefix(5).contains(UInt8(ascii: "x")) }
  }

  private var mapLines: [ArraySlice<UInt8>] {
    (Files.bytes(at: livePath + "/maps") ?? []).split(separator: UInt8(ascii: "\n"))
  }
}
