import CElfUtils
import SharkBinary
import SharkModel
import SharkSystem

/// The functions in an ELF symbol table, by address.
final class SymbolTable {
  struct Symbol {
    let name: String
    let start: FileAddress
    /// The source file of a symbol that is local to it, as the table gives it; else nil.
    let localFile: String?
  }

  private struct Entry {
    let start: UInt64
    let size: UInt32
    let name: UInt32
    /// The name of the `STT_FILE` symbol before a local one; else zero.
    let file: UInt32
    let isLocal: Bool

    var extent: Range<UInt64> { start..<max(start, start &+ UInt64(size)) }
  }

  private let elf: ElfFile
  private let strings: UnsafeRawBufferPointer
  /// Whether it has the local symbols too.
  private let isWhole: Bool
  private var entries: [Entry] = []
  /// Symbols with neither a type nor a size, as assemblers write by default.
  private var labels: [Entry] = []
  private lazy var globalNames = hashGlobalNames()
  /// By the offset of the name. Most functions are asked about for many addresses.
  private var described: [UInt32: Symbol] = [:]

  convenience init?(_ elf: ElfFile, section name: String) {
    guard let section = elf.section(named: name), let data = elf.data(of: section) else { return nil }
    let symbols = (0..<Int32.max).lazy.map { index -> GElf_Sym? in
      var symbol = GElf_Sym()
      return gelf_getsym(data, index, &symbol) == nil ? nil : symbol
    }
    self.init(
      elf, symbols: symbols, count: data.pointee.d_size / MemoryLayout<GElf_Sym>.size,
      strings: elf.linkedBytes(of: section), isWhole: name == ".symtab")
  }

  convenience init?(dynamicSegmentOf elf: ElfFile) {
    guard let (symbols, strings) = elf.dynamicSymbols else { return nil }
    self.init(elf, symbols: symbols.lazy.map { $0 }, count: symbols.count, strings: strings, isWhole: false)
  }

  /// The symbols end at the first nil.
  private init(
    _ elf: ElfFile, symbols: some Sequence<GElf_Sym?>, count: Int, strings: UnsafeRawBufferPointer, isWhole: Bool
  ) {
    self.elf = elf
    self.strings = strings
    self.isWhole = isWhole
    entries.reserveCapacity(count)
    var file = UInt32(0)
    for next in symbols {
      guard let symbol = next else { break }
      let type = Int32(symbol.st_info & 0xF)
      if type == STT_FILE { file = symbol.st_name }
      guard type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE, symbol.st_shndx != SHN_UNDEF,
        symbol.st_shndx != SHN_ABS, symbol.st_name != 0, symbol.st_name < strings.count
      else { continue }
      if type == STT_NOTYPE && symbol.st_size == 0 {
        if isWhole { noteLabel(symbol) }
        continue
      }
      // The linker makes hidden symbols local, though their names are unique.
      let isLocal = symbol.st_info >> 4 == STB_LOCAL && symbol.st_other & 3 == STV_DEFAULT
      entries.append(
        Entry(
          start: symbol.st_value, size: UInt32(clamping: symbol.st_size), name: symbol.st_name,
          file: isLocal ? file : 0, isLocal: isLocal))
    }
    entries.sort(byKey: \.start)
    labels.sort(byKey: \.start)
  }

  /// A local label with a dot is inside a function, as nasm's `sum.loop` is; one with a `$` marks code or data on ARM.
  private func noteLabel(_ symbol: GElf_Sym) {
    let isLocal = symbol.st_info >> 4 == STB_LOCAL
    guard !isLocal || !bytes(at: symbol.st_name).contains(where: ".$".utf8.contains) else { return }
    labels.append(Entry(start: symbol.st_value, size: 0, name: symbol.st_name, file: 0, isLocal: isLocal))
  }

  /// The nearest symbol at or before `address`, if it has no size. A table of only the exported ones cannot tell.
  func unsizedSymbol(before address: FileAddress) -> Symbol? {
    let function = entries.last(atOrBefore: address.value, by: \.start)
    let label = labels.last(atOrBefore: address.value, by: \.start)
    guard isWhole else { return nil }
    if let label, function.map({ $0.start < label.start && $0.extent.upperBound <= label.start }) != false {
      return Symbol(name: text(at: label.name), start: FileAddress(label.start), localFile: nil)
    }
    return function.flatMap { $0.size == 0 ? symbol(startingAt: FileAddress($0.start)) : nil }
  }

  /// The symbol that holds `address` within its own size.
  func symbol(at address: FileAddress) -> Symbol? {
    extent(around: address).flatMap { symbol(startingAt: FileAddress($0.lowerBound), reaching: address) }
  }

  var extents: [Range<UInt64>] { entries.filter { $0.size > 0 }.map(\.extent) }

  func extent(around address: FileAddress) -> Range<UInt64>? {
    let end = entries.partitionPoint { $0.start > address.value }
    // A symbol may lie inside another, so the nearest need not be the one.
    return entries[max(0, end - 8)..<end].last { address.value - $0.start < $0.size }?.extent
  }

  /// The symbol that starts exactly at `start`, whatever its size. Of several, the one that a programmer would write.
  func symbol(startingAt start: FileAddress, reaching address: FileAddress? = nil) -> Symbol? {
    let aliases = entries[entries.partitionPoint { $0.start >= start.value }...].prefix { $0.start == start.value }
    let candidates = aliases.filter { alias in address.map { $0.value - alias.start < alias.size } ?? true }
    guard let entry = candidates.count > 1 ? plainest(of: candidates) : candidates.first else { return nil }
    if let known = described[entry.name], known.start == start { return known }
    let name = text(at: entry.name)
    let symbol = Symbol(name: name, start: start, localFile: localFile(of: entry, named: name))
    described[entry.name] = symbol
    return symbol
  }

  private func plainest(of aliases: [Entry]) -> Entry? {
    let ranked = aliases.map { entry in
      let name = text(at: entry.name)
      let plain = SymbolName.withoutSuffixes(name).utf8
      let underscores = plain.prefix { $0 == UInt8(ascii: "_") }.count
      return (rank: (underscores, entry.isLocal ? 1 : 0, plain.count, name), entry: entry)
    }
    return ranked.min { $0.rank < $1.rank }?.entry
  }

  private func localFile(of entry: Entry, named name: String) -> String? {
    // gcc's link-time optimiser numbers the static functions of one name, and keeps no file for them.
    if name.utf8.contains(UInt8(ascii: ".")), let mark = name.firstRange(of: ".lto_priv.") {
      return "lto_priv." + name[mark.upperBound...].prefix(while: \.isNumber)
    }
    return isFileLocal(entry, named: name) ? text(at: entry.file) : nil
  }

  /// A compiler's copy of a function is always a local symbol, even where the function itself is global.
  private func isFileLocal(_ entry: Entry, named name: String) -> Bool {
    guard entry.isLocal, entry.file != 0 else { return false }
    var plain = SymbolName.withoutSuffixes(name)
    return plain == name || globalNames[plain.withUTF8 { Self.hash(UnsafeRawBufferPointer($0)) }] == nil
  }

  private func hashGlobalNames() -> IndexMap {
    // In the order of the string table, so that its pages are read once, from first to last.
    var offsets = entries.filter { !$0.isLocal }.map(\.name)
    offsets.sort(byKey: { UInt64($0) })
    var names = IndexMap(capacity: offsets.count)
    for offset in offsets { _ = names.insert(Self.hash(bytes(at: offset)), orUse: 0) }
    return names
  }

  private static func hash(_ name: UnsafeRawBufferPointer) -> UInt64 {
    var hasher = Hasher()
    hasher.combine(bytes: name)
    return UInt64(truncatingIfNeeded: hasher.finalize())
  }

  private func bytes(at offset: UInt32) -> UnsafeRawBufferPointer {
    var reader = ByteReader(UnsafeRawBufferPointer(rebasing: strings.dropFirst(Int(offset)).prefix(Limits.nameBytes)))
    return reader.zeroTerminatedBytes()
  }

  private func text(at offset: UInt32) -> String { String(decoding: bytes(at: offset), as: UTF8.self) }
}
