import SharkModel
import SharkUnwind
import Testing

@Suite struct UnwinderTests {
  /// Function N covers the addresses from N × 0x100.
  final class Code: CodeMap {
    let rules: [UInt64: UnwindRule]

    init(_ rules: [UInt64: UnwindRule]) { self.rules = rules }

    func rule(at address: RuntimeAddress) -> UnwindRule? { rules[address.value >> 8] }
    func mayReturn(from callee: RuntimeAddress, to returnAddress: RuntimeAddress) -> Bool {
      rule(at: returnAddress) != nil
    }
  }

  static let base: UInt64 = 0x7000

  func frame(_ size: Int32) -> UnwindRule { .simple(SimpleRule(base: .stackPointer, offset: size)) }

  func unwind(
    _ rules: [UInt64: UnwindRule], at counter: UInt64, framePointer: UInt64 = 0, stack: [UInt64], chain: [UInt64] = []
  ) -> (addresses: [UInt64], isWhole: Bool) {
    var (registers, unwinder) = (Registers(), Unwinder())
    (registers[.programCounter], registers[.stackPointer], registers[.framePointer]) = (
      counter, Self.base, framePointer
    )
    stack.withUnsafeBytes { bytes in
      chain.withUnsafeBufferPointer {
        unwinder.unwind(registers, stack: StackCopy(start: Self.base, bytes: bytes), chain: $0, in: Code(rules))
      }
    }
    return (unwinder.frames.map(\.address.value), unwinder.isWhole)
  }

  @Test func rulesLeadToTheRoot() {
    let result = unwind([1: frame(16), 2: frame(8), 3: .outermost], at: 0x110, stack: [0xBAD, 0x220, 0x330])
    #expect(result == ([0x110, 0x21F, 0x32F], true))
  }

  @Test func aCallAtAFunctionsEndBelongsToThatFunction() {
    #expect(unwind([1: frame(8), 2: .outermost, 3: frame(8)], at: 0x110, stack: [0x300]) == ([0x110, 0x2FF], true))
  }

  @Test func aStackThatOutgrowsItsCopyIsNotWhole() {
    #expect(unwind([1: frame(8), 2: frame(64)], at: 0x110, stack: [0x220, 0]) == ([0x110, 0x21F], false))
  }

  @Test func noFrameIsInventedOutsideExecutableMemory() {
    #expect(unwind([1: frame(8)], at: 0x110, stack: [0x990]) == ([0x110], false))
    #expect(unwind([1: .missing], at: 0x110, framePointer: Self.base, stack: [0, 0x990]) == ([0x110], false))
  }

  @Test func codeWithNoRulesUsesTheFramePointer() {
    #expect(
      unwind([1: .missing, 2: .outermost], at: 0x110, framePointer: Self.base + 8, stack: [7, 0, 0x220]) == (
        [0x110, 0x21F], true
      ))
  }

  @Test func aboveASignalFrameTheAddressIsExact() {
    func saved(_ offset: Int64) -> FrameDescription.Recovery {
      .savedAt(Expression([.register(.stackPointer, plus: offset)]))
    }
    let address = Expression([.register(.stackPointer, plus: 8), .load])
    let signal = FrameDescription(
      frameAddress: address, registers: [(.programCounter, saved(0)), (.stackPointer, saved(8))], isSignalFrame: true)
    let result = unwind(
      [1: frame(8), 2: UnwindRule(signal), 3: .outermost], at: 0x110, stack: [0x220, 0x300, Self.base + 24])
    #expect(result == ([0x110, 0x220, 0x300], true))
  }

  @Test(arguments: [(0x106, 0x220), (0x10B, 0x230)] as [(UInt64, UInt64)])
  func aPLTStubsExpressionDependsOnTheAddress(counter: UInt64, caller: UInt64) {
    let address = Expression([
      .register(.stackPointer, plus: 8), .register(.programCounter, plus: 0), .constant(15), .binary(.and),
      .constant(11), .binary(.greaterOrEqual),
      .constant(3), .binary(.shiftLeft), .binary(.add),
    ])
    let below = Expression([.frameAddress, .constant(UInt64(bitPattern: -8)), .binary(.add)])
    let stub = UnwindRule(FrameDescription(frameAddress: address, registers: [(.programCounter, .savedAt(below))]))
    #expect(unwind([1: stub, 2: .outermost], at: counter, stack: [0x220, 0x230]) == ([counter, caller - 1], true))
  }

  @Test func theKernelsChainGoesOnOnlyWhileFramesKeepAFramePointer() {
    let linked = UnwindRule.simple(.framePointer)
    let stack = [Self.base + 0x2_0000, 0x220]
    let chain: [UInt64] = [0x220, 0x330, 0x440]
    #expect(
      unwind(
        [1: linked, 2: linked, 3: linked, 4: .outermost], at: 0x110, framePointer: Self.base, stack: stack, chain: chain
      ) == ([0x110, 0x21F, 0x32F, 0x43F], true))
    #expect(
      unwind(
        [1: linked, 2: linked, 3: frame(8), 4: .outermost], at: 0x110, framePointer: Self.base, stack: stack,
        chain: chain) == ([0x110, 0x21F, 0x32F], false))
  }

  @Test func randomStacksAlwaysEnd() {
    var generator = SeededGenerator(state: 5)
    let rules: [UInt64: UnwindRule] = [1: frame(0), 2: frame(-8), 3: .missing, 4: .simple(.framePointer), 5: frame(8)]
    for _ in 0..<500 {
      let stack = (0..<16).map { _ in
        Bool.random(using: &generator)
          ? UInt64.random(in: 0x100..<0x600, using: &generator) : Self.base + 8 * .random(in: 0..<16, using: &generator)
      }
      #expect(
        unwind(rules, at: .random(in: 0x100..<0x600, using: &generator), framePointer: stack[0], stack: stack).addresses
          .count <= 18)
    }
  }

  @Test func aNewMappingCutsAwayWhatItCovers() {
    var (generator, map, naive) = (SeededGenerator(state: 6), RangeMap<Int>(), [Int?](repeating: nil, count: 64))
    for value in 0..<200 {
      let start = Int.random(in: 0..<60, using: &generator)
      let range = start..<min(64, start + .random(in: 0...9, using: &generator))
      map.insert(value, at: RuntimeAddress(UInt64(range.lowerBound))..<RuntimeAddress(UInt64(range.upperBound)))
      for address in range { naive[address] = value }
      #expect((0..<64).map { map[RuntimeAddress($0)]?.value } == naive)
    }
  }

  @Test func everyBranchToATargetIsCountedWhereverItStands() throws {
    var generator = SeededGenerator(state: 11)
    for length in Array(5..<300) + [517, 1024, 1029, 3001] {
      let target = Int.random(in: -300...300, using: &generator)
      let places = stride(from: length % 5, through: length - 5, by: 5).filter { _ in .random(using: &generator) }
      var code = [UInt8](repeating: 0x90, count: length)
      for place in places {
        let displacement = withUnsafeBytes(of: Int32(target - place - 5), Array.init)
        code[place..<place + 5] = [place % 2 == 0 ? 0xE8 : 0xE9] + displacement[...]
      }
      let address: UInt64 = 0x1_0000_1000
      var targets = try #require(BranchTargets(within: address - 300..<address + 4000))
      code.withUnsafeBytes { X8664UnwindPatterns().addBranchTargets(in: $0, at: address, to: &targets) }
      let wanted = UInt64(Int(address) + target)
      #expect(targets.count(of: wanted) == places.count)
      #expect(targets.count(of: wanted + 256) == 0 && targets.count(of: wanted + 1 << 32) == 0)
    }
  }
}
