import SharkModel
import SharkSystem
import Testing

@testable import SharkBinary
@testable import SharkUnwind

/// Follows every way through arm64 functions from a known caller, and unwinds from each instruction.
@Suite struct StaleRuleTests {
  private static let stackTop: UInt64 = 0x7000_0000
  private static let stackSize: UInt64 = 1 << 14
  private static let callersStackPointer = stackTop - 64
  private static let callersRecord = stackTop - 32
  private static let caller: UInt64 = 0x5000_0010
  private static let root: UInt64 = 0x6000_0010

  /// A thread's registers, and the words on its stack.
  private struct State {
    var registers = Registers()
    var stack = [UInt64](repeating: 0, count: Int(stackSize / 8))

    init() {
      registers[.stackPointer] = callersStackPointer
      registers[.framePointer] = callersRecord
      registers[.link] = caller
      if let slot = slot(at: callersRecord + 8) { stack[slot] = root }
    }

    private func slot(at address: UInt64?) -> Int? {
      address.flatMap { stackTop &- $0 &- 1 < stackSize ? Int(($0 + stackSize - stackTop) / 8) : nil }
    }

    private func value(of term: Term) -> UInt64? {
      term.loads.reduce(registers[term.register].map { $0 &+ UInt64(bitPattern: term.offset) }) { address, offset in
        slot(at: address).map { stack[$0] &+ UInt64(bitPattern: offset) }
      }
    }

    mutating func perform(_ step: Step) {
      let dynamicSize: UInt64 = 256
      for change in step.changes {
        switch change {
        case .set(.stackPointer, let term):
          registers[.stackPointer] = term.flatMap(value) ?? registers[.stackPointer].map { $0 - dynamicSize }
        case .set(.unknown, _): break
        case .set(let register, let term): registers[register] = term.flatMap(value)
        case .store(let register, let place):
          if let slot = slot(at: value(of: place)) { stack[slot] = registers[register] ?? 0 }
        }
      }
    }
  }

  private final class Code: CodeMap {
    let table: UnwindTable
    let findsStaleRules: Bool
    let linkMask: UInt64? = .max

    init(table: UnwindTable, findsStaleRules: Bool) {
      self.table = table
      self.findsStaleRules = findsStaleRules
    }

    func rule(at address: RuntimeAddress) -> UnwindRule? {
      switch address.value {
      case caller - 1: .simple(.framePointer)
      case root - 1: .outermost
      default: table.rule(at: FileAddress(address.value))
      }
    }

    func mayReturn(from callee: RuntimeAddress, to returnAddress: RuntimeAddress) -> Bool { false }
    func isReturnAddress(_ address: RuntimeAddress) -> Bool { address.value == caller }
    func derivedRule(at counter: RuntimeAddress) -> DerivedRule? { table.derivedRule(at: FileAddress(counter.value)) }

    func hasStaleRule(at counter: RuntimeAddress) -> Bool {
      findsStaleRules && table.hasStaleRule(at: FileAddress(counter.value))
    }
  }

  private func findsCallers(of state: State, in code: Code) -> Bool {
    var unwinder = Unwinder()
    let start = state.registers[.stackPointer] ?? 0
    state.stack.withUnsafeBytes { bytes in
      let used = UnsafeRawBufferPointer(rebasing: bytes.suffix(Int(Self.stackTop - start)))
      unwinder.unwind(state.registers, stack: StackCopy(start: start, bytes: used), in: code)
    }
    return unwinder.isWhole && unwinder.frames.dropFirst().map(\.address.value) == [Self.caller - 1, Self.root - 1]
      && unwinder.frames[1].stackPointer == Self.callersStackPointer
  }

  private func unwindEverywhere(in path: String, findsStaleRules: Bool) throws -> (right: Int, wrong: [String]) {
    let binary = try #require(ImageFile(try FileDescriptor(path: path), path: path))
    let elf = try #require(ElfFile(path: path))
    let table = UnwindTable(binary, finder: SharedDebugFileFinder(SymbolSearch()))
    let code = Code(table: table, findsStaleRules: findsStaleRules)
    let starts = FunctionStarts(elf)
    var result = (right: 0, wrong: [String]())
    for start in starts.starts {
      guard let extent = starts.extent(around: FileAddress(start), limit: 4096) else { continue }
      var pending = [(start, State())]
      var visited: Set<UInt64> = []
      while let (address, before) = pending.popLast() {
        var state = before
        guard extent.contains(address), visited.insert(address).inserted else { continue }
        state.registers[.programCounter] = address
        if findsCallers(of: state, in: code) { result.right += 1 } else { result.wrong.append(address.hexadecimal) }
        let step = ARM64Instruction(in: try #require(elf.bytes(from: address)), at: 0).step(at: address)
        state.perform(step)
        pending += step.successors(at: address).map { ($0, state) }
      }
    }
    return result
  }

  /// The files are `Tests/Machines/arm64/edges.c`, with and without frame pointers.
  @Test(arguments: ["edges-no-omit", "edges-omit"]) func everyInstructionOfClang14HasItsCallers(file: String) throws {
    let path = projectRoot + "/Tests/Machines/arm64/" + file
    let (right, wrong) = try unwindEverywhere(in: path, findsStaleRules: true)
    #expect(right > 50 && wrong.isEmpty, "\(right) right; wrong at \(wrong)")
    #expect(try unwindEverywhere(in: path, findsStaleRules: false).wrong.count > 5)
  }
}
