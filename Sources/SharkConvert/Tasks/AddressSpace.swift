import SharkBinary
import SharkModel
import SharkUnwind

/// A stretch of executable memory, and the code behind it.
package struct CodeMapping: Sendable {
  let range: Range<RuntimeAddress>
  let code: AddressSpace.Code
  /// Tells it from every other mapping of the run.
  let serial: UInt64
  var runtime: MappedRuntime?
}

/// The executable memory of one process at one moment. It is a value, so a copy is a snapshot that no later mapping
/// changes, and that another thread may read.
package struct AddressSpace: Sendable {
  enum Code: Sendable {
    /// `bias` turns a runtime address into a file address.
    case image(LoadedImage, bias: UInt64)
    case jit(JITProcess?, Trampolines?)
  }

  /// Code, with what the hot paths need of it as plain numbers, since threads would fight over a reference count.
  private struct Region: Sendable {
    let code: Code
    let bias: UInt64
    /// Zero for JIT code.
    let imageNumber: UInt32
  }

  private var regions = RangeMap<Region>()
  /// A hash of the mappings that made it. Two spaces with the same version are the same.
  private(set) var version: UInt64 = 0
  /// The runtimes that it mapped last, where the recording reads their frames.
  private(set) var python: MappedPython?
  private(set) var swift: MappedSwift?
  private var hasLinkRegister = false

  /// A signature takes the bits that no address can have. How many those are depends on how the kernel was built, but all
  /// are above the highest code.
  var linkMask: UInt64? {
    guard hasLinkRegister, let top = regions.entries.last?.range.upperBound.value else { return nil }
    return .max >> (top &- 1).leadingZeroBitCount
  }

  subscript(address: RuntimeAddress) -> Code? { regions.index(of: address).map { regions.entries[$0].value.code } }

  mutating func add(_ mapping: CodeMapping) {
    if case .image(let image, let bias) = mapping.code {
      regions.insert(Region(code: mapping.code, bias: bias, imageNumber: image.number), at: mapping.range)
      if image.binary.image.architecture.registers?.hasLinkRegister == true { hasLinkRegister = true }
    } else {
      regions.insert(Region(code: mapping.code, bias: 0, imageNumber: 0), at: mapping.range)
    }
    if case .python(let found) = mapping.runtime { python = found }
    if case .swift(let found) = mapping.runtime { swift = found }
    let mixed = (version ^ mapping.serial) &* 0x9E37_79B9_7F4A_7C15
    version = (mixed ^ mixed >> 32) &* 0xD6E8_FEB8_6659_FD93
  }

  /// Nil where the address is in no image.
  func imageRegion(at address: RuntimeAddress) -> (range: Range<RuntimeAddress>, bias: UInt64, image: UInt32)? {
    guard let index = regions.index(of: address), regions.entries[index].value.imageNumber != 0 else { return nil }
    return (regions.entries[index].range, regions.entries[index].value.bias, regions.entries[index].value.imageNumber)
  }

  func image(at address: RuntimeAddress) -> (image: LoadedImage, place: FileAddress)? {
    guard case .image(let image, let bias) = self[address] else { return nil }
    return (image, FileAddress(address.value &+ bias))
  }

  /// The image whose static data holds the address.
  func image(withDataAt address: RuntimeAddress) -> (binary: ImageFile, place: FileAddress)? {
    for entry in regions.entries {
      guard case .image(let image, let bias) = entry.value.code else { continue }
      let place = FileAddress(address.value &+ bias)
      if image.binary.hasData(at: place) { return (image.binary, place) }
    }
    return nil
  }

  func isStub(_ address: RuntimeAddress) -> Bool {
    image(at: address).map { image, place in image.withTable { $0.isStub(place) } } ?? false
  }

  func isGenerated(at address: RuntimeAddress) -> Bool { if case .jit = self[address] { true } else { false } }

  /// Nil where the address is not in executable memory.
  func rule(at address: RuntimeAddress) -> UnwindRule? {
    switch self[address] {
    case .image(let image, let bias): image.withTable { $0.rule(at: FileAddress(address.value &+ bias)) }
    case .jit(_, let trampolines): trampolines?.rule(at: address) ?? .missing
    case nil: nil
    }
  }
}
