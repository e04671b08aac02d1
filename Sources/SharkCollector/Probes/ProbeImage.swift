import SharkBinary
import SharkCode
import SharkModel
import SharkSymbols
import SharkSystem
import SharkUnwind

/// A binary that probes may go into.
final class ProbeImage {
  /// One compiled copy of a function, under one of its names.
  struct Entry {
    let symbol: ElfSymbol
    let function: Function

    var address: FileAddress { FileAddress(symbol.address) }
  }

  let binary: ImageFile
  let elf: ElfFile
  let namer: ImageNamer
  private let table: UnwindTable
  private lazy var stubs = StubTable(elf)
  private lazy var symbols = namer.symbols(of: [.function, .resolver])
  private lazy var symbolsByName = Dictionary(grouping: symbols, by: \.name)

  /// With the parts that a compiler has split off, which no call enters.
  private(set) lazy var entries = symbols.map { Entry(symbol: $0, function: Function(symbol: $0.name, library: nil)) }
  private(set) lazy var staticProbes = elf.staticProbes

  init?(_ binary: ImageFile, search: SymbolSearch) {
    guard let elf = binary.file.flatMap(ElfFile.init) else { return nil }
    self.binary = binary
    self.elf = elf
    namer = ImageNamer(binary.image, binary: binary, finder: DebugFileFinder(search))
    table = UnwindTable(binary, finder: SharedDebugFileFinder(search))
  }

  var name: String { binary.image.path.baseName }

  /// By its file's name, or the start of that: `libc` is `libc.so.6`.
  func answers(to given: String) -> Bool {
    name == given || [given, "lib" + given].contains { name.hasPrefix($0 + ".") || name.hasPrefix($0 + "-") }
  }

  func functions(withSymbol name: String) -> [ElfSymbol] { (symbolsByName[name] ?? []).filter { $0.kind == .function } }

  /// The function that holds the address. Nil where it is not certain where each of its instructions starts.
  func instructions(around address: FileAddress) -> [Listing.Line]? {
    guard let extent = namer.extent(around: address), extent.count <= Limits.functionBytes,
      let decoder = binary.image.architecture.instructionDecoder
    else { return nil }
    let start = FileAddress(extent.lowerBound)
    let code = MachineCode(image: binary.image, start: start, bytes: binary.code(at: start, count: extent.count))
    let lines = decoder.lines(of: code, syntax: .intel)
    let isLost = lines.contains { $0.mnemonic == ".byte" && $0.size == 1 }
    return isLost || !lines.contains { $0.address == address.value } ? nil : lines
  }

  /// False only where the function is known to have a frame there, so that a jump stays within it.
  func mayMakeTailCall(at address: FileAddress) -> Bool {
    switch table.rule(at: address) {
    case .simple(let rule), .linked(let rule?): !rule.hasFrame
    default: true
    }
  }

  func isStub(_ address: FileAddress) -> Bool { table.isStub(address) }

  /// The symbol that a jump to a PLT stub, or through the global offset table, leads to.
  func importedSymbol(of jump: Listing.Line) -> String? {
    guard let target = jump.target.map(FileAddress.init) else { return nil }
    let destination =
      jump.isIndirect
      ? stubs?.destination(ofSlot: target.value)
      : elf.stubSection(containing: target).flatMap { stubs?.destination(of: target, in: $0) }
    guard case .symbol(let name) = destination else { return nil }
    return name
  }
}

extension ProbeImage.Entry {
  /// Why it cannot be probed, as far as its symbol shows.
  var obstacle: String? {
    if symbol.kind == .resolver { return "is chosen by the loader among several versions" }
    return SymbolName.isSwiftAsync(symbol.name) ? "is async, and so gives up its thread at each await" : nil
  }

  var isPart: Bool { symbol.name.has(".cold") || isSplitBody }
  /// What is left of a function once the compiler has inlined its start.
  var isSplitBody: Bool { symbol.name.has(".part.") }
}
