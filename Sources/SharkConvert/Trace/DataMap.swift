import SharkModel

/// All the memory of one process, by what is behind it. Unmapping is not followed: a new mapping replaces the old.
final class DataMap {
  enum Backing { case anonymous, sharedMemory, privateFile, sharedFile }
  typealias Mapping = (backing: Backing, name: Int64)

  private var regions = RangeMap<Mapping>()
  /// A 32-bit process has its stack below 4 GiB, and other numbers for its system calls.
  private(set) var is32Bit = false
  /// The names of the futexes that have been met, for one version of the address space.
  var variables: (version: UInt64, texts: [Int64: Int64]) = (0, [:])

  init(copying other: DataMap? = nil) { (regions, is32Bit) = (other?.regions ?? RangeMap(), other?.is32Bit ?? false) }

  subscript(address: RuntimeAddress) -> Mapping? { regions[address]?.value }

  func insert(_ region: MappedRegion, name: (String) -> Int64) {
    let path = region.path.withoutDeletedMark
    if path == "[stack]" { is32Bit = region.range.upperBound.value <= 1 << 32 }
    let isMemory = ["/dev/zero", "/SYSV", "/memfd:", "/dev/shm/", "/anon_hugepage"].contains(where: path.hasPrefix)
    let backing: Backing =
      if path.isEmpty || path == "//anon" || (path.hasPrefix("[") && !path.hasPrefix("[v")) {
        .anonymous
      } else if isMemory {
        region.isShared ? .sharedMemory : .anonymous
      } else {
        region.isShared ? .sharedFile : .privateFile
      }
    regions.insert((backing, name(path.isEmpty || path == "//anon" ? "[anonymous]" : path.baseName)), at: region.range)
  }

  func move(from old: UInt64, to new: UInt64, size: Int64) {
    guard let mapping = self[RuntimeAddress(old)], size > 0 else { return }
    regions.insert(mapping, at: RuntimeAddress(new)..<RuntimeAddress(new + UInt64(size)))
  }
}

enum FaultKind: String {
  case zeroFill = "zero-fill"
  case copyOnWrite = "copy-on-write"
  case cachedFile = "cached file"
  case readFromDisk = "read from disk"
  case sharedMemory = "shared memory"
  /// A minor one in a private mapping, where the access is not known.
  case anonymous
  case privateFile = "private file"
  case unresolved, unknown

  typealias Access = (isPresent: Bool?, isWrite: Bool?, isInKernel: Bool)

  init(in backing: DataMap.Backing?, isMajor: Bool, access: Access) {
    self =
      switch backing {
      case _ where isMajor: .readFromDisk
      case .anonymous where access.isPresent == nil: .anonymous
      case .anonymous: access.isPresent == false ? .zeroFill : access.isWrite == true ? .copyOnWrite : .unknown
      case .privateFile: access.isWrite.map { $0 ? .copyOnWrite : .cachedFile } ?? .privateFile
      case .sharedFile: .cachedFile
      case .sharedMemory: .sharedMemory
      case nil: .unknown
      }
  }
}
