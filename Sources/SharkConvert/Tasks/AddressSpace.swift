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

  /// Whether the call at `caller` is to the function that holds `callee`; nil where the call does not say.
  func isCall(at caller: RuntimeAddress, to callee: RuntimeAddress) -> Bool? {
    guard case .image(let image, let bias) = self[caller] else { return nil }
    var target: FileAddress?
    if case .image(let other, let bias) = self[callee], other === image { target = FileAddress(callee.value &+ bias) }
    return image.rules.calls(target, before: FileAddress(caller.value &+ bias &+ 1))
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
