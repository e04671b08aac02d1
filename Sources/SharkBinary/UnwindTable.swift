import CElfUtils
import SharkModel
import SharkSystem
import SharkUnwind
import Synchronization

/// The unwind rules of one image, and what its machine code says about calls. libdw is asked about a row of call frame
/// information once. It belongs to one thread at a time.
package final class UnwindTable {
  /// A stretch of code with one rule. Those that start in the same block of addresses are linked in a list.
  private struct Row {
    var start: UInt64
    let end: UInt64
    let next: UInt32
    let rule: UnwindRule
  }

  private let binary: ImageFile
  private let finder: SharedDebugFileFinder
  private var rows: [Row] = []
  /// For each block, a place in `heads`, which holds the latest of its rows.
  private var blocks = IndexMap()
  private var heads: [UInt32] = []
  private var calls: [FileAddress: CallInstruction?] = [:]
  private var framePointerSetters: [FileAddress: Bool] = [:]
  private var callerCounts: [FileAddress: Int] = [:]
  private var check = (isUnchanged: false, expiry: Nanoseconds.zero)

  private let registers: RegisterSet
  private let patterns: (any UnwindPatterns)?
  private lazy var elf = patterns == nil ? nil : binary.file.flatMap(ElfFile.init)
  private lazy var exceptionFrames = elf.flatMap(CallFrameInformation.init(exceptionFramesOf:))
  private lazy var starts = elf.map(FunctionStarts.init)
  private lazy var goTable = elf.flatMap(GoTable.init)
  private lazy var branchTargets = findBranchTargets()
  private lazy var decode = makeDecoder()
  private lazy var staleRules = makeStaleRules()
  private lazy var deriver = (staleRules?.step ?? decode).map { RuleDeriver(registers: registers, decode: $0) }
  private lazy var debugFrames = elf.flatMap { elf in
    CallFrameInformation(debugFramesOf: elf)
      ?? finder.debugFile(for: binary, elf: elf).flatMap(CallFrameInformation.init(debugFramesOf:))
  }

  private static let blockSize: UInt64 = 1024
  private static let stubSectionStart = 8
  private static let noRow = UInt32.max
  private static let longestFunction: UInt64 = 256 << 10
  /// Bytes that only look like jumps seldom lead to even two places in one function.
  private static let fewestJumpsIntoPart = 8

  package init(_ binary: ImageFile, finder: SharedDebugFileFinder) {
    self.binary = binary
    self.finder = finder
    registers = binary.image.architecture.registers ?? .empty
    patterns = binary.image.architecture.unwindPatterns
  }

  package func rule(at address: FileAddress) -> UnwindRule {
    let block = Int(blocks.insert(address.value / Self.blockSize, orUse: UInt32(heads.count)))
    if block == heads.count { heads.append(Self.noRow) }
    if let known = firstRow(in: block, where: { $0.start <= address.value && address.value < $0.end }) {
      return rows[known].rule
    }
    let (rule, end) = isTrusted ? load(at: address) : (.unreliable, nil)
    // After a DW_CFA_restore_state, libdw gives a row's start too early. So a row is known only from the lowest address
    // that was asked about.
    if let end, let same = firstRow(in: block, where: { $0.end == end.value && $0.start + 1 < $0.end }) {
      rows[same].start = address.value
    } else {
      rows.append(Row(start: address.value, end: end?.value ?? address.value &+ 1, next: heads[block], rule: rule))
      heads[block] = UInt32(rows.count - 1)
    }
    return rule
  }

  /// From the instructions between `counter`, which must be the start of one, and its function's return.
  package func derivedRule(at counter: FileAddress) -> DerivedRule? {
    isTrusted ? deriver?.rule(at: counter.value) : nil
  }

  package func isReturnAddress(_ address: FileAddress) -> Bool { call(before: address) != nil }

  /// Whether the instructions show that the rule at `counter` is out of date.
  package func hasStaleRule(at counter: FileAddress) -> Bool {
    isTrusted && staleRules?.contains(counter.value) == true
  }

  private func makeDecoder() -> ((UInt64) -> Step?)? {
    guard let elf, let decoder = binary.image.architecture.makeStepDecoder() else { return nil }
    let code = binary.codeRanges
    return { address in
      guard code.contains(where: { $0.contains(address) }), let bytes = elf.bytes(from: address) else { return nil }
      return decoder.step(in: bytes, at: address)
    }
  }

  private func makeStaleRules() -> StaleRules? {
    guard registers.hasLinkRegister, let decode, let starts else { return nil }
    return StaleRules(
      function: { starts.extent(around: FileAddress($0), limit: Self.longestFunction) }, decode: decode,
      rule: { [unowned self] in if case .simple(let rule) = rule(at: FileAddress($0)) { rule } else { nil } })
  }

  private func firstRow(in block: Int, where isWanted: (Row) -> Bool) -> Int? {
    var index = heads[block]
    while index != Self.noRow {
      if isWanted(rows[Int(index)]) { return Int(index) }
      index = rows[Int(index)].next
    }
    return nil
  }

  /// Misses come in bursts, and a check of the file for each would cost as much as the lookups.
  private var isTrusted: Bool {
    if .now > check.expiry { check = (binary.isUnchanged, .now + .microseconds(500)) }
    return check.isUnchanged
  }

  /// With no `end`, the rule holds for this address alone.
  private func load(at address: FileAddress) -> (rule: UnwindRule, end: FileAddress?) {
    // Some kernels give arm64's trampoline rules that leave out the interrupted function.
    if registers.hasLinkRegister, binary.image.kind == .vdso,
      let signal = patterns?.signalRule(at: address, code: binary.code)
    {
      return (.general(signal), nil)
    }
    let row = exceptionFrames?.rule(at: address, registers: registers)
    // No call leads to a fiber's root, so the address before it is past the end of any function, or its last.
    if row == nil || row?.end.value == address.value &+ 1,
      patterns?.isFiberRoot(at: FileAddress(address.value &+ 1), code: binary.code) == true
    {
      return (.fiberRoot, nil)
    }
    guard let row else { return (undescribedRule(at: address), nil) }
    if let rule = ruleOfResolver(in: row, at: address) { return (.simple(rule), nil) }
    guard row.savesResult else { return (row.rule, row.end) }
    return (isEnteringHandler(at: address) ? .unreliable : row.rule, nil)
  }

  /// On arm64, the rules of glibc's `_dl_runtime_resolve` leave out the two words that the PLT has pushed, the second of which
  /// is the return address. They start only at its second instruction, and still hold at its last, after the pop.
  private func ruleOfResolver(in row: CallFrameInformation.Row, at address: FileAddress) -> SimpleRule? {
    guard registers.hasLinkRegister, case .simple(let own) = row.rule else { return nil }
    guard row.end.value &- address.value <= UInt64(ARM64Instruction.size) else { return own.widenedToReturnAddress }
    var next: SimpleRule?
    if case .simple(let rule) = exceptionFrames?.rule(at: row.end, registers: registers)?.rule,
      let widened = rule.widenedToReturnAddress, starts?.start(of: row.end) != row.end
    {
      next = widened
    }
    guard let widened = own.widenedToReturnAddress else { return next }
    return next == nil ? .leaf(base: .stackPointer, offset: 0) : widened
  }

  /// To enter a landing pad, the C++ runtime overwrites its own saved registers and return address with the handler's.
  /// Only during its earlier calls are they known to be its own.
  private func isEnteringHandler(at address: FileAddress) -> Bool {
    guard let (code, offset) = function(around: address), let stretch = patterns?.handlerEntry(in: code) else {
      return false
    }
    return stretch.contains(offset) || !isReturnAddress(FileAddress(address.value &+ 1))
  }

  private func undescribedRule(at address: FileAddress) -> UnwindRule {
    // Without its code, nothing shows whether a function keeps a frame pointer.
    guard let elf, let patterns else { return .unreliable }
    if let signal = patterns.signalRule(at: address, code: binary.code) { return .general(signal) }
    // lld describes no PLT.
    if let stubs = elf.stubSection(containing: address) {
      let offset = address.value - stubs.addresses.lowerBound
      let start = Array(elf.bytes(of: stubs).prefix(Self.stubSectionStart))
      return .simple(patterns.stubRule(at: offset, isLazy: stubs.name == ".plt", sectionStart: start))
    }
    // The entry points of the dynamic loader and of musl have no rules; they are a few instructions long.
    let isNearEntry = elf.entry.value != 0 && address.value &- elf.entry.value < patterns.entryPointLength
    if isNearEntry && exceptionFrames?.covers(elf.entry) != true && debugFrames?.covers(address) != true {
      return .outermost
    }
    let rule = debugFrames?.rule(at: address, registers: registers)?.rule ?? .missing
    guard elf.isGo else { return rule }
    if registers.hasLinkRegister { return exactGoRule(at: address) ?? rule }
    if patterns.isGoRoot(at: address, code: binary.code) || leavesGoroutine(at: address) { return .outermost }
    if case .simple(let exact) = rule { return .linked(exact: exact) }
    return .linked(exact: goTable?.frameSize(at: address).map(patterns.goRule))
  }

  /// Go for arm64 saves a frame pointer below the stack pointer, where no copy has it. So its stacks are walked by the sizes
  /// of their frames, and are cut where they go on in another.
  private func exactGoRule(at address: FileAddress) -> UnwindRule? {
    guard let name = goTable?.places(at: address).first?.function else { return goTable == nil ? .unreliable : nil }
    if Go.roots.contains(name) || name == Go.programStart {
      return Go.schedulerEntries.contains(name) && !leavesGoroutine(at: address) ? .unreliable : .outermost
    }
    guard !Go.stackSwitchers.contains(name), let size = goTable?.frameSize(at: address) else { return .unreliable }
    return patterns.map { .simple($0.goRule(frameSize: size)) }
  }

  package func setsFramePointer(at address: FileAddress) -> Bool {
    guard registers.hasLinkRegister, let start = starts?.start(of: address) else { return false }
    let known = framePointerSetters[start]
    let sets = known ?? function(around: address).flatMap { patterns?.setsFramePointer(inFunction: $0.code) } ?? false
    framePointerSetters[start] = sets
    return sets
  }

  /// How a chain of frame pointers stands to the caller of the code that was interrupted at `address`.
  package func leafLink(at address: FileAddress) -> LeafLink {
    guard registers.hasLinkRegister, let elf, isTrusted else { return .inChain }
    if let isLinked = patterns?.isFrameLinked(at: address, code: binary.code) {
      return isLinked ? .inChain : .inRegister
    }
    if hasStaleRule(at: address), derivedRule(at: address)?.isLeaf == true { return .inRegister }
    switch rule(at: address) {
    case .simple(let rule) where rule.isLeaf: return .inRegister
    case .simple(let rule):
      return rule.keepsFramePointer || elf.isGo || setsFramePointer(at: address) ? .inChain : .lost
    case .missing: return derivedRule(at: address)?.isLeaf == true ? .inRegister : .inChain
    default: return .inChain
    }
  }

  /// Whether a stack of Go's ends at `address`, whatever its frame pointer says.
  package func isGoRoot(at address: FileAddress) -> Bool { elf?.isGo == true && rule(at: address).isOutermost }

  /// Whether `address` is in the call of one of `Go.schedulerEntries`.
  private func leavesGoroutine(at address: FileAddress) -> Bool {
    guard let goTable else { return patterns?.entersOldGoScheduler(at: address, code: binary.code) == true }
    guard let name = goTable.places(at: address).first?.function else { return false }
    return Go.schedulerEntries.contains(name) && isReturnAddress(FileAddress(address.value &+ 1))
  }

  /// Whether the instruction before `returnAddress` is a call that may have led straight to code with no rules.
  /// A direct call to a function that has rules shows that the frame pointer has skipped a frame.
  package func mayCallCodeWithoutRules(before returnAddress: FileAddress) -> Bool {
    guard elf != nil, isTrusted else { return true }
    switch call(before: returnAddress) {
    case nil: return false
    case .indirect: return true
    case .direct(let offset):
      let target = FileAddress(returnAddress.value &+ UInt64(bitPattern: Int64(offset)))
      if case .missing = rule(at: target) { return true }
      return elf?.stubSection(containing: target) != nil
    }
  }

  /// Where the call whose last byte is at `caller` leads, if it is a direct one.
  package func target(ofCallAt caller: FileAddress) -> FileAddress? {
    guard isTrusted, case .direct(let offset) = call(before: FileAddress(caller.value &+ 1)) else { return nil }
    return FileAddress(caller.value &+ 1 &+ UInt64(bitPattern: Int64(offset)))
  }

  /// Whether `caller`, the last byte of a call, calls the function that holds `callee` by its address.
  package func isDirectCall(at caller: FileAddress, to callee: FileAddress) -> Bool {
    guard let target = target(ofCallAt: caller) else { return false }
    return starts?.start(of: callee) == target
  }

  package func start(ofFunctionAt address: FileAddress) -> FileAddress? {
    starts?.start(of: address) ?? goTable?.extent(around: address).map { FileAddress($0.lowerBound) }
  }

  package func isStub(_ address: FileAddress) -> Bool { elf?.stubSection(containing: address) != nil }

  /// The machine code of the function that holds `address`, and where in it that is.
  package func function(around address: FileAddress) -> (code: [UInt8], offset: Int)? {
    guard isTrusted, let extent = starts?.extent(around: address, limit: Self.longestFunction) else { return nil }
    let code = binary.code(at: FileAddress(extent.lowerBound), count: extent.count)
    return (code, Int(address.value - extent.lowerBound))
  }

  /// The stretches that the compiler moved out of a large function as seldom run, such as its `.cold` part. They need no
  /// symbols: each has rules of its own, and the function jumps into it many times.
  package func outlinedParts(of function: Range<UInt64>) -> [Range<UInt64>] {
    guard let patterns, let starts, function.upperBound - function.lowerBound <= Self.longestFunction else { return [] }
    let code = binary.code(at: FileAddress(function.lowerBound), count: function.count)
    var jumpCounts: [Range<UInt64>: Int] = [:]
    for target in Set(patterns.jumpTargets(in: code, at: function.lowerBound)) where !function.contains(target) {
      guard let part = starts.extent(around: FileAddress(target), limit: Self.longestFunction) else { continue }
      jumpCounts[part, default: 0] += 1
    }
    return jumpCounts.filter { $0.value >= Self.fewestJumpsIntoPart }.map(\.key)
  }

  package func findConcurrencyRuntime() -> ConcurrencyRuntime.Finding {
    guard let elf else { return .none }
    return ConcurrencyRuntime.find(in: elf, of: binary.image) { finder.debugFile(for: binary, elf: elf) }
  }

  /// Whether the image has just one direct call or jump to the function that holds `address`.
  package func hasOneCaller(_ address: FileAddress) -> Bool {
    guard let start = starts?.start(of: address) else { return false }
    let count = callerCounts[start] ?? branchTargets?.count(of: start.value)
    callerCounts[start] = count
    return count == 1
  }

  private func findBranchTargets() -> BranchTargets? {
    guard let elf, let patterns else { return nil }
    let code = elf.sections.filter { $0.header.sh_flags & UInt64(SHF_EXECINSTR) != 0 }
    guard let start = code.map(\.addresses.lowerBound).min(), let end = code.map(\.addresses.upperBound).max(),
      var targets = BranchTargets(within: start..<end)
    else { return nil }
    for section in code {
      patterns.addBranchTargets(in: elf.bytes(of: section), at: section.addresses.lowerBound, to: &targets)
    }
    return targets
  }

  private func call(before returnAddress: FileAddress) -> CallInstruction? {
    if let known = calls[returnAddress] { return known }
    guard let patterns else { return nil }
    let start = FileAddress(returnAddress.value &- UInt64(patterns.longestCall))
    let call = patterns.call(endingWith: binary.code(at: start, count: patterns.longestCall))
    calls[returnAddress] = .some(call)
    return call
  }
}

/// Where the return address of a stack's innermost function is, for a tool that follows only frame pointers.
package enum LeafLink: Sendable { case inChain, inRegister, lost }

/// A `DebugFileFinder` for the tables of several threads.
package final class SharedDebugFileFinder: @unchecked Sendable {
  private let finder: DebugFileFinder
  private let lock = Mutex(())

  package init(_ search: SymbolSearch) { finder = DebugFileFinder(search) }

  fileprivate func debugFile(for binary: ImageFile, elf: ElfFile) -> ElfFile? {
    var found: ElfFile?
    lock.withLock { _ in found = finder.debugFile(for: binary.image, binary: binary, elf: elf) }
    return found
  }
}
