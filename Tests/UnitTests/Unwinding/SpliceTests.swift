import SharkBinary
import SharkModel
import Testing

@testable import SharkConvert

@Suite struct SpliceTests {
  private let pipeline = Pipeline()
  private var space = AddressSpace()

  init() {
    let sources: [CodeSource] = [.image(ImageFile(unreadable: "native")), .jit(nil, nil)]
    for (index, source) in zip(UInt64(0)..., sources) {
      let region = MappedRegion(
        range: RuntimeAddress(index * 100)..<RuntimeAddress(index * 100 + 100), fileOffset: 0, path: "")
      space.add(pipeline.tasks.code.mapping(of: region, from: source))
    }
  }

  /// Each frame from the root: a runtime's by its name, and a native one by its address.
  private func frames(of splice: Splice) -> [String] {
    let leaf = pipeline.stacks.stack(of: splice)
    let output = pipeline.takeOutput(after: .zero, isFinal: true, endingSegment: true)
    var tree = StackTree<Frame>()
    tree.nodes = output.update.stacks
    return tree.path(to: leaf).map { frame in
      switch output.origins.first(where: { $0.frame == frame })?.origin {
      case .named(let location): location.function.name
      case .image(_, let address, _): String(address.value)
      default: "cut"
      }
    }
  }

  @Test func aRuntimesFramesStandAmongTheNativeOnes() {
    var splice = Splice(native: [1, 2, 3].map(RuntimeAddress.init), isWhole: true, in: space)
    splice.insert(["inner", "innermost"].map(NamedFrame.init(marker:)), above: 1)
    splice.insert([NamedFrame(marker: "outer")], above: 2)
    #expect(frames(of: splice) == ["3", "outer", "2", "inner", "innermost", "1"])
  }

  @Test func aRuntimeTakesOverAtItsGeneratedCode() {
    var splice = Splice(native: [1, 150, 3].map(RuntimeAddress.init), isWhole: true, in: space)
    let wasCalled = splice.dropGeneratedCode()
    splice.insert([NamedFrame(marker: "method")], above: splice.nativeCount)
    #expect(wasCalled && frames(of: splice) == ["cut", "method", "1"])
  }
}
