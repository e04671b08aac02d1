import SharkBinary
import SharkModel
import SharkUnwind

/// An image in use, shared by every process that maps it.
final class LoadedImage {
  let binary: ImageFile
  let rules: UnwindTable
  /// Absent until a frame needs it, so that a session lists only the images that were sampled.
  var id = ImageID.absent
  /// Its frames in the segment with this number, by address.
  var frames = (segment: -1, ids: IndexMap())
  var framePointerHeights: [FileAddress: UInt64?] = [:]

  init(_ binary: ImageFile, finder: DebugFileFinder) {
    self.binary = binary
    rules = UnwindTable(binary, finder: finder)
  }
}

/// The executable memory of one process, as of the record being handled.
final class AddressSpace: CodeMap {
  enum Code {
    /// `bias` turns a runtime address into a file address.
    case image(LoadedImage, bias: UInt64)
    case jit(JITProcess?, Trampolines?)
  }

  private var regions = RangeMap<Code>()
  /// Changes whenever an address may have come to mean something else.
  private(set) var version = 0

  /// `__libc_start_call_main`, `__libc_start_main` and `_start`.
  private static let startUpFrames = 3

  subscript(address: RuntimeAddress) -> Code? { regions.index(of: address).map { regions.entries[$0].value } }

  func map(_ code: Code, at range: Range<RuntimeAddress>) {
    regions.insert(code, at: range)
    version += 1
  }

  func replace(with other: AddressSpace?) {
    regions = other?.regions ?? RangeMap()
    version += 1
  }

  func rule(at address: RuntimeAddress) -> UnwindRule? {
    switch self[address] {
    case .image(let image, let bias): image.rules.rule(at: FileAddress(address.value &+ bias))
    case .jit(_, let trampolines): trampolines?.rule(at: address) ?? .missing
    case nil: nil
    }
  }

  /// Whether `frames`, from an inner one to the root, are the only way to that frame. Each call within its image must be
  /// the only direct one to its function, and above those there may be only the C library's few start-up frames.
  func isOnlyWay(through frames: [RuntimeAddress]) -> Bool {
    guard let first = frames.first, case .image(let image, let bias) = self[first] else { return false }
    let own = frames.prefix { if case .image(let other, _) = self[$0] { other === image } else { false } }
    // A thread has one start-up frame fewer, which must not hide one of its own.
    let calls = own.prefix(own.count < frames.count ? own.count : max(1, own.count - Self.startUpFrames)).map {
      FileAddress($0.value &+ bias)
    }
    let links = Array(zip(calls, calls.dropFirst()))
    if frames.count - calls.count > Self.startUpFrames { return false }
    // The start-up frames call only each other, however they do it.
    if frames.count <= Self.startUpFrames && image.binary.image.kind == .shared { return true }
    return links.allSatisfy { image.rules.isDirectCall(at: $1, to: $0) }
      && links.reversed().allSatisfy { image.rules.hasOneCaller($0.0) }
  }

  func mayReturn(from callee: RuntimeAddress, to returnAddress: RuntimeAddress) -> Bool {
    switch self[RuntimeAddress(returnAddress.value &- 1)] {
    case .image(let image, let bias):
      image.rules.mayCallCodeWithoutRules(before: FileAddress(returnAddress.value &+ bias))
    case .jit: true
    case nil: false
    }
  }
}

/// An address space that also works out frame pointers from the machine code, for a stack that comes without one.
final class MeasuredAddressSpace: CodeMap {
  private let space: AddressSpace
  private let inspector: any ProcessInspector

  init(_ space: AddressSpace, inspector: any ProcessInspector) { (self.space, self.inspector) = (space, inspector) }

  func rule(at address: RuntimeAddress) -> UnwindRule? { space.rule(at: address) }

  func mayReturn(from callee: RuntimeAddress, to returnAddress: RuntimeAddress) -> Bool {
    space.mayReturn(from: callee, to: returnAddress)
  }

  func framePointerHeight(at address: RuntimeAddress) -> UInt64? {
    guard case .image(let image, let bias) = space[address] else { return nil }
    let place = FileAddress(address.value &+ bias)
    if let known = image.framePointerHeights[place] { return known }
    let height = image.rules.function(around: place).flatMap {
      inspector.framePointerHeight(inFunction: $0.code, at: $0.offset)
    }
    image.framePointerHeights[place] = .some(height)
    return height
  }
}
