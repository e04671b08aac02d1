import CElfUtils
import SharkModel
import SharkSystem
import SharkUnwind

/// The unwind rules of one image. libdw is asked about an address once; after that the answer is a table lookup.
package final class UnwindTable {
  private let binary: ImageFile
  private let finder: DebugFileFinder
  private var positions = IndexMap()
  private var rules: [UnwindRule] = []
  private var calls: [FileAddress: Instructions.Call?] = [:]
  private var callerCounts: [FileAddress: Int] = [:]
  private var check = (isUnchanged: false, expiry: Nanoseconds.zero)

  private lazy var elf = binary.file.flatMap(ElfFile.init).flatMap { $0.isX8664 ? $0 : nil }
  private lazy var exceptionFrames = elf.flatMap(CallFrameInformation.init(exceptionFramesOf:))
  private lazy var starts = elf.map(FunctionStarts.init)
  private lazy var debugFrames = elf.flatMap { elf in
    CallFrameInformation(debugFramesOf: elf)
      ?? finder.debugFile(for: binary.image, binary: binary, elf: elf).flatMap(
        CallFrameInformation.init(debugFramesOf:))
  }

  package init(_ binary: ImageFile, finder: DebugFileFinder) {
    self.binary = binary
    self.finder = finder
  }

  package func rule(at address: FileAddress) -> UnwindRule {
    let position = Int(positions.insert(address.value, orUse: UInt32(rules.count)))
    if position == rules.count { rules.append(isTrusted ? load(at: address) : .missing) }
    return rules[position]
  }

  /// Misses come in bursts, and a check of the file for each would cost as much as the lookups.
  private var isTrusted: Bool {
    if .now > check.expiry { check = (binary.isUnchanged, .now + .microseconds(500)) }
    return check.isUnchanged
  }

  private func load(at address: FileAddress) -> UnwindRule {
    if let description = exceptionFrames?.description(at: address) { return UnwindRule(description) }
    guard let elf else { return .missing }
    if let stubs = elf.stubSection(containing: address) {
      // lld describes no PLT. A lazy stub pushes its index at byte 6 and jumps to the header, which pushes again.
      let offset = address.value - stubs.addresses.lowerBound
      let pushes = stubs.name != ".plt" ? 0 : offset < 16 ? (offset < 6 ? 1 : 2) : (offset & 15 < 11 ? 0 : 1)
      return .simple(SimpleRule(base: .stackPointer, offset: Int32(8 + 8 * pushes)))
    }
    // The entry points of the dynamic loader and of musl have no rules; they are a few instructions long.
    if elf.entry.value != 0 && address.value &- elf.entry.value < 80 && !(exceptionFrames?.covers(elf.entry) ?? false)
      && debugFrames?.covers(address) != true
    {
      return .outermost
    }
    let rule = debugFrames?.description(at: address).map(UnwindRule.init) ?? .missing
    guard elf.isGo else { return rule }
    let isThreadStart =
      address.value & 31 == 4 && Instructions.isGoThreadStart(binary.code(at: FileAddress(address.value - 4), count: 6))
    if isThreadStart || Instructions.isGoroutineRoot(binary.code(at: address, count: 7)) { return .outermost }
    if case .simple(let exact) = rule { return .linked(exact: exact) }
    return .linked(exact: nil)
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

  /// Whether `caller`, the last byte of a call, calls the function that holds `callee` by its address.
  package func isDirectCall(at caller: FileAddress, to callee: FileAddress) -> Bool {
    guard isTrusted, case .direct(let offset) = call(before: FileAddress(caller.value &+ 1)) else { return false }
    return starts?.start(of: callee) == FileAddress(caller.value &+ 1 &+ UInt64(bitPattern: Int64(offset)))
  }

  /// The machine code of the function that holds `address`, and where in it that is.
  package func function(around address: FileAddress) -> (code: [UInt8], offset: Int)? {
    guard isTrusted, let extent = starts?.extent(around: address, limit: 256 << 10) else { return nil }
    return (
      binary.code(at: FileAddress(extent.lowerBound), count: extent.count), Int(address.value - extent.lowerBound)
    )
  }

  /// Whether the image has just one direct call or jump to the function that holds `address`. It searches all the code,
  /// once for each function.
  package func hasOneCaller(_ address: FileAddress) -> Bool {
    guard let elf, let start = starts?.start(of: address) else { return false }
    if let known = callerCounts[start] { return known == 1 }
    var count = 0
    for section in elf.sections where section.header.sh_flags & UInt64(SHF_EXECINSTR) != 0 {
      let offset = start.value &- section.addresses.lowerBound
      count += Instructions.countOfBranches(in: elf.bytes(of: section), toOffset: offset)
    }
    callerCounts[start] = count
    return count == 1
  }

  private func call(before returnAddress: FileAddress) -> Instructions.Call? {
    if let known = calls[returnAddress] { return known }
    let call = Instructions.call(endingWith: binary.code(at: FileAddress(returnAddress.value &- 7), count: 7))
    calls[returnAddress] = .some(call)
    return call
  }
}

extension ElfFile {
  /// The section of PLT stubs that holds `address`, if one does.
  package func stubSection(containing address: FileAddress) -> Section? {
    sections.first { $0.addresses.contains(address.value) && ($0.name.hasPrefix(".plt") || $0.name == ".iplt") }
  }
}
