/// What an instruction does to the general registers and to the stack.
extension ARM64Instruction {
  /// This number is the stack pointer in some fields, and a register that is always zero in the others.
  private static var stackOrZero: Int { 31 }
  private static var linkNumber: Int { 30 }

  package func step(at address: UInt64) -> Step {
    func target(_ distance: Int64) -> UInt64 { address &+ UInt64(bitPattern: distance) }
    let own: Step.Flow =
      switch flow {
      case .next: self == .nop ? .padding : .next
      case .call(let distance): .call(distance.map(target))
      case .jump(let distance?): .jump(target(distance))
      case .branch(let distance): .branch(target(distance))
      case .return where self[5...9] >= Self.linkNumber: .return
      case .return, .jump, .trap: .unknown
      }
    return Step(size: UInt64(Self.size), flow: own, changes: isCall ? [.set(.link, nil)] : changes)
  }

  func loads(_ register: Register) -> Bool {
    changes.contains { if case .set(register, let term?) = $0 { !term.loads.isEmpty } else { false } }
  }

  /// The register in the field that starts at this bit. The zero register is unknown.
  private func register(at bit: Int, mayBeStack: Bool = false) -> Register {
    let number = self[bit...bit + 4]
    return number == Self.stackOrZero && !mayBeStack ? .unknown : RegisterSet.arm64.dwarf[number]
  }

  private func overwriting(_ bits: Int..., mayBeStack: Bool = false) -> [Step.Change] {
    bits.map { .set(register(at: $0, mayBeStack: mayBeStack), nil) }
  }

  private var changes: [Step.Change] {
    if matches(0x1000_0000, mask: 0x1C00_0000) { return changesWithImmediate }
    if matches(0x0A00_0000, mask: 0x0E00_0000) { return changesWithRegisters }
    if matches(0x0800_0000, mask: 0x0A00_0000) { return changesOfTransfer }
    // SVE's `addvl` and `addpl`.
    if matches(0x0420_5000, mask: 0xFFA0_F800) { return overwriting(0, mayBeStack: true) }
    let readsSystemRegister = matches(0xD530_0000, mask: 0xFFF0_0000)
    let readsLane = matches(0x0E00_2C00, mask: 0xBFE0_EC00)
    // All but `scvtf`, `ucvtf` and the `fmov` into a floating-point register.
    let convertsToInteger = matches(0x1E20_0000, mask: 0x5F20_FC00) && ![2, 3, 7].contains(self[16...18])
    return readsSystemRegister || readsLane || convertsToInteger ? overwriting(0) : []
  }

  private var changesWithImmediate: [Step.Change] {
    let setsFlags = self[bit: 29]
    guard matches(0x1100_0000, mask: 0x1F80_0000) else {
      let isLogical = matches(0x1200_0000, mask: 0x1F80_0000)
      return overwriting(0, mayBeStack: isLogical && !(setsFlags && self[bit: 30]))
    }
    let amount = Int64(self[10...21]) << (self[bit: 22] ? 12 : 0)
    let sum = Term(register(at: 5, mayBeStack: true), plus: self[bit: 30] ? -amount : amount)
    return [.set(register(at: 0, mayBeStack: !setsFlags), self[bit: 31] ? sum : nil)]
  }

  private var changesWithRegisters: [Step.Change] {
    let isMove = matches(0xAA00_03E0, mask: 0xFFE0_FFE0)
    if isMove { return [.set(register(at: 0), Term(register(at: 16)))] }
    let isConditionalCompare = matches(0x1A40_0000, mask: 0x1FE0_0000)
    return isConditionalCompare ? [] : overwriting(0, mayBeStack: matches(0x0B20_0000, mask: 0x3F20_0000))
  }

  private var changesOfTransfer: [Step.Change] {
    let isVector = self[bit: 26]
    let size = self[30...31]
    if matches(0x2800_0000, mask: 0x3A00_0000) {
      let scale: Int64 = isVector ? 4 << size : size == 2 ? 8 : 4
      return transfer(
        of: isVector ? [] : [0, 10], isLoad: self[bit: 22], isWhole: size == 2, offset: scale * self[signed: 15...21],
        indexing: self[23...24])
    }
    if matches(0x3800_0000, mask: 0x3A00_0000) {
      let isPrefetch = size == 3 && self[22...23] == 2 && !matches(0x0020_0000, mask: 0x0120_0C00)
      let fields = isVector || isPrefetch ? [] : [0]
      let isLoad = self[22...23] != 0
      if self[bit: 24] {
        return transfer(
          of: fields, isLoad: isLoad, isWhole: size == 3, offset: Int64(self[10...21]) << size, indexing: 0)
      }
      guard self[bit: 21] else {
        return transfer(
          of: fields, isLoad: isLoad, isWhole: size == 3, offset: self[signed: 12...20], indexing: self[10...11])
      }
      let isAtomic = self[10...11] == 0
      return fields.isEmpty || !(isLoad || isAtomic) ? [] : overwriting(0)
    }
    let isExclusive = matches(0x0800_0000, mask: 0x3F00_0000)
    if isExclusive { return self[bit: 22] ? overwriting(0, 10, 16) : overwriting(16) }
    let advancesOverVectors = matches(0x0C80_0000, mask: 0xBE80_0000)
    if advancesOverVectors { return overwriting(5, mayBeStack: true) }
    let loadsLiteral = matches(0x1800_0000, mask: 0x3F00_0000) && size != 3
    return loadsLiteral ? overwriting(0) : []
  }

  /// `indexing` is 1 where the offset is added to the base register afterwards, and 3 where before.
  private func transfer(of fields: [Int], isLoad: Bool, isWhole: Bool, offset: Int64, indexing: Int) -> [Step.Change] {
    let base = register(at: 5, mayBeStack: true)
    let advance = [Step.Change.set(base, Term(base, plus: offset))]
    let start = indexing & 1 == 0 ? offset : 0
    var moves = fields.enumerated().compactMap { index, field -> Step.Change? in
      let place = Term(base, plus: start + 8 * Int64(index))
      if isLoad { return .set(register(at: field), isWhole ? place.loaded : nil) }
      return isWhole ? .store(register(at: field), at: place) : nil
    }
    // Both places count from the base as it was.
    if isLoad && fields.first.map({ register(at: $0) }) == base { moves.reverse() }
    return (indexing == 3 ? advance : []) + moves + (indexing == 1 ? advance : [])
  }
}
