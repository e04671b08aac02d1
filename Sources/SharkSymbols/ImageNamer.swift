import SharkBinary
import SharkModel
import SharkSystem

/// Names the addresses of one image, from the best of what there is: DWARF, symbol tables, PLT stubs.
package final class ImageNamer {
  private let library: Library
  private let elf: ElfFile?
  private let debugFile: ElfFile?
  private let findShared: (String, [UInt8]) -> ElfFile?
  private let findPackage: (_ debugFile: ElfFile?) -> ElfFile?

  private lazy var debugInfo = readDebugInfo(in: debugFile) ?? readDebugInfo(in: elf)
  private lazy var tables: [SymbolTable] = {
    if let whole = [debugFile, elf].lazy.compactMap({ $0.flatMap { SymbolTable($0, section: ".symtab") } }).first {
      return [whole]
    }
    // `.gnu_debugdata` holds only the symbols that `.dynsym` lacks.
    return [
      elf.flatMap { SymbolTable($0, section: ".dynsym") ?? SymbolTable(dynamicSegmentOf: $0) },
      embeddedSymbols.flatMap { SymbolTable($0, section: ".symtab") },
    ].compactMap { $0 }
  }()
  private lazy var stubs = elf.flatMap(StubTable.init)
  private lazy var starts = elf.map(FunctionStarts.init)
  private lazy var goTable = elf.flatMap(GoTable.init)
  private lazy var isHaskell = elf?.section(named: ".debug-ghc-link-info") != nil
  /// A symbol leaves out the inner module that its function is in.
  private lazy var ocamlNameCounts = Dictionary(
    (tables.first?.extents ?? []).compactMap { extent in
      symbol(at: FileAddress(extent.lowerBound)).flatMap { SourceSpelling.ocaml($0.name) }.map { ($0.name, 1) }
    }, uniquingKeysWith: +)
  private var isGo: Bool { elf?.isGo == true || debugFile?.isGo == true }

  private var inlinedFunctions: [UInt: Function] = [:]
  private var compiledFunctions: [FileAddress: Function] = [:]

  /// With no `binary`, a debug file alone can still give the names.
  package init(_ image: Image, binary: ImageFile?, finder: DebugFileFinder) {
    library = image.library
    findShared = { finder.sharedFile(at: $0, buildID: $1, root: binary) }
    findPackage = { finder.dwarfPackage(for: image, binary: binary, debugFile: $0) }
    elf = binary?.file.flatMap(ElfFile.init)
    debugFile = elf?.hasDebugSection("info") == true ? nil : finder.debugFile(for: image, binary: binary, elf: elf)
  }

  private func readDebugInfo(in file: ElfFile?) -> DebugInfo? {
    file.flatMap { DebugInfo($0, findPackage: { findPackage(debugFile) }, findShared: findShared) }
  }

  var lacksSplitDwarf: Bool { debugInfo?.lacksSplitUnits == true }
  var hasFiles: Bool { elf != nil || debugFile != nil }
  /// Whether no other file could give more names.
  var hasDebugInfo: Bool { debugFile != nil || elf?.hasDebugSection("info") == true }

  /// The code of the function that holds the address.
  package func extent(around address: FileAddress) -> Range<UInt64>? {
    if let elf, let section = elf.stubSection(containing: address), case let stubs = section.addresses,
      let offset = Int(exactly: address.value - stubs.lowerBound), offset < elf.bytes(of: section).count,
      let stub = elf.architecture.stubFormat?.extents(ofStubAt: offset, in: elf.bytes(of: section)).last
    {
      let start = stubs.lowerBound + UInt64(stub.lowerBound)
      return start..<start + min(UInt64(stub.count), stubs.upperBound - start)
    }
    return tables.lazy.compactMap { $0.extent(around: address) }.first ?? goTable?.extent(around: address)
      ?? starts?.extent(around: address, limit: UInt64(Limits.functionBytes))
  }

  /// Those of all its functions, in order: by their symbols, and else by their call frame information.
  package var extents: [Range<UInt64>] {
    let unnamed = (starts?.starts ?? []).map(FileAddress.init).filter { start in
      elf?.stubSection(containing: start) == nil && tables.allSatisfy { $0.extent(around: start) == nil }
    }
    var end: UInt64 = 0
    return (tables.flatMap(\.extents) + unnamed.compactMap(extent)).sorted {
      ($0.lowerBound, $1.count) < ($1.lowerBound, $0.count)
    }.filter {
      guard $0.lowerBound >= end else { return false }
      end = $0.upperBound
      return true
    }
  }

  /// From its own tables and those of its debug files. Some come twice.
  package func symbols(of kinds: Set<ElfSymbol.Kind>) -> [ElfSymbol] {
    [elf, debugFile ?? embeddedSymbols].flatMap { $0?.symbols(of: kinds) ?? [] }
  }

  /// Whether the compiler also inlined the function at that address somewhere. Nil where there is no DWARF to say.
  package func isAlsoInlined(at address: FileAddress) -> Bool? {
    debugInfo?.place(of: address)?.calls.first?.entry.isOfInlinedFunction
  }

  /// The function there, without reading any DWARF.
  package func function(at address: FileAddress) -> Function {
    stub(at: address) ?? goLocations(at: address).first?.function
      ?? symbol(at: address).map { Function(symbol: $0.name, library: library) }
      ?? .unnamed(in: library, at: starts?.start(of: address) ?? address)
  }

  /// What the loader puts into a slot of the global offset table.
  package func name(ofSlot slot: UInt64) -> String? {
    guard case .symbol(let name) = stubs?.destination(ofSlot: slot) else { return nil }
    return Function(symbol: name, library: library).name + "@got"
  }

  package func locations(at address: FileAddress, as role: Frame.Role) -> [SourceLocation] {
    let all = locations(at: address)
    let chain = all.drop { $0.function == .async }
    switch role {
    case .plain: return all
    case .awaited: return Array(chain)
    case .letOwner: return Array(chain.prefix(1))
    case .groupOwner: return Array(chain[...(chain.firstIndex { $0.function.opensTaskGroup } ?? chain.startIndex)])
    }
  }

  package func locations(at address: FileAddress) -> [SourceLocation] {
    if let stub = stub(at: address) { return [SourceLocation(stub)] }
    let place = debugInfo?.place(of: address) ?? DebugInfo.Place()
    if place.calls.isEmpty, case let chain = goLocations(at: address), !chain.isEmpty { return chain }
    let symbol = symbol(at: address)
    var chain = [SourceLocation(compiledFunction(at: address, symbol: symbol, entry: place.calls.first?.entry))]
    // The line of an inlined call belongs to its caller; the line of the address, to the innermost function.
    for call in place.calls.dropFirst() {
      // Swift's specialised copy of a function holds the original as an inlined call that is on no line.
      guard let function = inlinedFunction(call.entry, in: place.unit),
        call.line != 0 || function.name != chain[chain.count - 1].function.name
      else { continue }
      // gcc's coroutine holds its body as an inlined function that is declared nowhere.
      let holder = chain[chain.count - 1].function
      if function.name == holder.name && function.file.isEmpty && !holder.parameters.isEmpty { continue }
      (chain[chain.count - 1].file, chain[chain.count - 1].line) = (call.file, call.line)
      chain.append(SourceLocation(function))
    }
    (chain[chain.count - 1].file, chain[chain.count - 1].line) = (place.file, place.line)
    return symbol.map { SymbolName.isSwiftAsync($0.name) } == true ? [SourceLocation(.async)] + chain : chain
  }

  private func symbol(at address: FileAddress) -> SymbolTable.Symbol? {
    if let sized = tables.lazy.compactMap({ $0.symbol(at: address) }).first { return sized }
    // Assembly functions often have no size. Call frame information then tells where they end.
    if let start = starts?.start(of: address) { return tables.lazy.compactMap { $0.symbol(startingAt: start) }.first }
    // With neither, one reaches to the next symbol or function, within its section.
    // gcc's start-up code ends with `frame_dummy`, which is one jump, so what follows that is another object's.
    guard let symbol = tables.first?.unsizedSymbol(before: address), symbol.name != "frame_dummy",
      starts?.hasStart(in: symbol.start.value...address.value) != true,
      elf?.sections.contains(where: {
        $0.addresses.contains(symbol.start.value) && $0.addresses.contains(address.value)
      }) == true
    else { return nil }
    return symbol
  }

  private func goLocations(at address: FileAddress) -> [SourceLocation] {
    (goTable?.places(at: address) ?? []).map { place in
      SourceLocation(withPackage(Function(name: place.function, library: library)), file: place.file, line: place.line)
    }
  }

  private func compiledFunction(at address: FileAddress, symbol: SymbolTable.Symbol?, entry: DebugEntry?) -> Function {
    if let symbol, let known = compiledFunctions[symbol.start] { return known }
    var function = debugInfo.flatMap { entry?.function(symbol: symbol?.name, library: library, files: $0.files) }
    if function == nil, let symbol {
      function = Function(symbol: symbol.name, library: library)
      if let file = symbol.localFile, !SymbolName.isSwift(symbol.name), !SymbolName.isRust(symbol.name) {
        function?.file = file
        function?.kind = .fileLocal
      }
    }
    if let symbol, let spelt = spelling(of: symbol.name) {
      function?.name = spelt.name
      function?.module = spelt.module
    }
    guard let named = function.map(withPackage) else {
      return .unnamed(in: library, at: starts?.start(of: address) ?? address)
    }
    if let symbol { compiledFunctions[symbol.start] = named }
    return named
  }

  /// Where the rest of the image says more than the symbol alone.
  private func spelling(of symbol: String) -> SourceSpelling.Name? {
    if isHaskell, let name = SourceSpelling.haskell(symbol, isCertain: true) { return name }
    guard let name = SourceSpelling.ocaml(symbol), ocamlNameCounts[name.name] ?? 0 > 1 else { return nil }
    return SourceSpelling.ocaml(symbol, keepingNumber: true)
  }

  private func inlinedFunction(_ entry: DebugEntry, in unit: CompilationUnit?) -> Function? {
    let key = (entry.origin ?? entry).identity
    if let known = inlinedFunctions[key] { return known }
    guard let files = debugInfo?.files, var function = entry.function(symbol: nil, library: library, files: files)
    else { return nil }
    if entry.hasOnlyABareName, let line = unit?.firstLine(ofInlined: entry, files: files) {
      function.file = line.file
      function.line = line.number
      // Lines move when a file is edited, so they tell functions apart only where nothing else does.
      function.kind = line.hasNamesake ? .unqualified : .fileLocal
    }
    inlinedFunctions[key] = withPackage(function)
    return inlinedFunctions[key]
  }

  private func withPackage(_ function: Function) -> Function {
    var result = function
    if isGo && result.module.isEmpty { result.module = SymbolName.goPackage(of: result.name) }
    return result
  }

  private func stub(at address: FileAddress) -> Function? {
    guard let section = elf?.stubSection(containing: address) else { return nil }
    let target: String? =
      switch stubs?.destination(of: address, in: section) {
      case .symbol(let name): name
      case .resolver(let start): tables.lazy.compactMap { $0.symbol(startingAt: start)?.name }.first
      case nil: nil
      }
    guard let target else { return Function(name: "[plt]", library: library, kind: .unnamed) }
    return Function(name: Function(symbol: target, library: library).name + "@plt", library: library)
  }

  private var embeddedSymbols: ElfFile? {
    guard let elf, let section = elf.section(named: ".gnu_debugdata"),
      let bytes = Compression.unxz(elf.bytes(of: section), limit: 1 << 30)
    else { return nil }
    return bytes.withUnsafeBytes { try? FileDescriptor(holding: $0) }.flatMap(ElfFile.init)
  }
}
