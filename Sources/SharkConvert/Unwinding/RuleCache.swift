import SharkBinary
import SharkModel
import SharkUnwind

/// One thread's own copy of the rules that it has used lately. A hit takes no lock, and writes to nothing shared.
final class RuleCache: CodeMap {
  private struct Entry {
    var place: UInt64 = 0
    /// No image has the number 0.
    var image: UInt32 = 0
    var rule = UnwindRule.missing
  }

  /// The mapping of the latest address, in which the next one usually is too.
  private struct Region {
    var range = RuntimeAddress(0)..<RuntimeAddress(0)
    var bias: UInt64 = 0
    var image: UInt32 = 0
  }

  private(set) var space = AddressSpace()
  private var region = Region()
  /// Allocated at the first use, since a worker may never be needed.
  private var entries: [Entry] = []

  private static let indexBits: UInt64 = 14

  /// It lets go of `space` afterwards, which would otherwise keep its files open.
  func use(_ space: AddressSpace, for body: () -> Void) {
    if entries.isEmpty { entries = Array(repeating: Entry(), count: 1 << Self.indexBits) }
    self.space = space
    region = Region()
    body()
    self.space = AddressSpace()
  }

  func rule(at address: RuntimeAddress) -> UnwindRule? {
    if !region.range.contains(address) {
      guard let (range, bias, image) = space.imageRegion(at: address) else { return space.rule(at: address) }
      region = Region(range: range, bias: bias, image: image)
    }
    let place = address.value &+ region.bias
    let hash = (place ^ UInt64(region.image) &<< 40) &* 0x9E37_79B9_7F4A_7C15
    let index = Int(truncatingIfNeeded: hash &>> (64 - Self.indexBits))
    if entries[index].place != place || entries[index].image != region.image {
      entries[index] = Entry(place: place, image: region.image, rule: space.rule(at: address) ?? .missing)
    }
    return entries[index].rule
  }

  func derivedRule(at counter: RuntimeAddress) -> DerivedRule? {
    space.image(at: counter).flatMap { image, place in image.withTable { $0.derivedRule(at: place) } }
  }

  func hasStaleRule(at counter: RuntimeAddress) -> Bool {
    space.image(at: counter).map { image, place in image.withTable { $0.hasStaleRule(at: place) } } == true
  }

  var linkMask: UInt64? { space.linkMask }

  func setsFramePointer(at address: RuntimeAddress) -> Bool {
    linkMask != nil
      && space.image(at: address).map { image, place in image.withTable { $0.setsFramePointer(at: place) } } == true
  }

  func isReturnAddress(_ address: RuntimeAddress) -> Bool { checkCall(before: address) { $0.isReturnAddress($1) } }

  func mayReturn(from callee: RuntimeAddress, to returnAddress: RuntimeAddress) -> Bool {
    checkCall(before: returnAddress) { $0.mayCallCodeWithoutRules(before: $1) }
  }

  /// Generated code cannot be read, so any call may be there.
  private func checkCall(before returnAddress: RuntimeAddress, with test: (UnwindTable, FileAddress) -> Bool) -> Bool {
    switch space[RuntimeAddress(returnAddress.value &- 1)] {
    case .image(let image, let bias): image.withTable { test($0, FileAddress(returnAddress.value &+ bias)) }
    case .jit: true
    case nil: false
    }
  }
}
