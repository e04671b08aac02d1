import SharkBinary
import SharkModel
import SharkSymbols
import SharkSystem

/// Makes the frames of an instruction count. It names addresses as a recording does, with inlined functions and lines.
final class CountedCode {
  /// An image that could be read, with the frames of its addresses.
  private final class Binary {
    let id: ImageID
    let namer: ImageNamer
    var frames: [UInt64: FrameID] = [:]

    init(id: ImageID, namer: ImageNamer) {
      self.id = id
      self.namer = namer
    }
  }

  private(set) var images: [Image] = []
  private(set) var frames: [Frame] = []
  private(set) var names: [FrameName] = []
  private(set) lazy var cut = frames.add(Frame(.cut))

  private let finder: DebugFileFinder
  private let keepsAddresses: Bool
  private var binaries: [String: Binary?] = [:]
  private var framesByName: [[SourceLocation]: FrameID] = [:]

  /// Without `keepsAddresses`, all the instructions of a line are one frame.
  init(search: SymbolSearch, keepsAddresses: Bool) {
    finder = DebugFileFinder(search)
    self.keepsAddresses = keepsAddresses
  }

  /// The frame of one instruction. `time` is when it had run.
  func frame(at address: UInt64, in routine: CallgrindDump.Routine, by time: Nanoseconds) -> FrameID {
    guard let binary = binary(of: routine, by: time) else { return frame(named: [unread(routine)]) }
    if let known = binary.frames[address] { return known }
    let locations = binary.namer.locations(at: FileAddress(address))
    let made =
      keepsAddresses
      ? add(Frame(.code, image: binary.id, address: FileAddress(address)), locations) : frame(named: locations)
    binary.frames[address] = made
    return made
  }

  /// The frame of a caller. Callgrind does not tell its calls to one function apart, so with several, the frame has only
  /// what they all share.
  func frame(ofCallsAt sites: Set<UInt64>, in routine: CallgrindDump.Routine, by time: Nanoseconds) -> FrameID {
    guard let binary = binary(of: routine, by: time), let anywhere = routine.address else {
      return frame(named: [unread(routine)])
    }
    func locations(at address: UInt64) -> [SourceLocation] { binary.namer.locations(at: FileAddress(address)) }
    guard let first = sites.min() else { return frame(named: [SourceLocation(locations(at: anywhere)[0].function)]) }
    if sites.count == 1 {
      // A frame with its image shows which program a stack is in, so these keep their addresses.
      let key = ~first
      let made =
        binary.frames[key] ?? add(Frame(.code, image: binary.id, address: FileAddress(first)), locations(at: first))
      binary.frames[key] = made
      return made
    }
    var shared = locations(at: first)
    for other in sites.sorted().dropFirst().map(locations) {
      let equalCount = zip(shared, other).prefix { $0 == $1 }.count
      guard equalCount < shared.count else { continue }
      let isSameFunction = equalCount < other.count && shared[equalCount].function == other[equalCount].function
      let last = isSameFunction || equalCount == 0 ? [SourceLocation(shared[equalCount].function)] : []
      shared = shared.prefix(equalCount) + last
    }
    return frame(named: shared)
  }

  /// Valgrind's own name, which is an address where it found no symbol.
  private func unread(_ routine: CallgrindDump.Routine) -> SourceLocation {
    let library = routine.object.map(Library.init(imported:))
    let symbol = String(routine.symbol.prefix { $0 != "@" })
    return SourceLocation(symbol.hasPrefix("0x") ? .unknown(in: library) : Function(symbol: symbol, library: library))
  }

  /// Nil where the file is gone, or has been written since `time`.
  private func binary(of routine: CallgrindDump.Routine, by time: Nanoseconds) -> Binary? {
    guard let path = routine.object else { return nil }
    if binaries[path] == nil {
      let file = (try? FileDescriptor(regularFile: path)).flatMap { ImageFile($0, path: path) }
      binaries[path] = .some(
        file.map { Binary(id: images.add($0.image), namer: ImageNamer($0.image, binary: $0, finder: finder)) })
    }
    guard case let binary?? = binaries[path] else { return nil }
    // A time of modification in the future comes from a wrong clock, and says nothing.
    let modified = images[binary.id].modified
    return modified > time && modified <= .since1970 ? nil : binary
  }

  private func frame(named locations: [SourceLocation]) -> FrameID {
    let made = framesByName[locations] ?? add(Frame(.name), locations)
    framesByName[locations] = made
    return made
  }

  private func add(_ frame: Frame, _ locations: [SourceLocation]) -> FrameID {
    let id = frames.add(frame)
    names.append(FrameName(frame: id, locations: locations))
    return id
  }
}
