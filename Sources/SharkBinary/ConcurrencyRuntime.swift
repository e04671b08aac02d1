import CElfUtils
import SharkModel

/// Swift's concurrency runtime in one image, in file addresses. A static link drops the symbols that state its layout, so
/// the layout is known by the runtime's own code.
package struct ConcurrencyRuntime: Sendable {
  /// What an image is to Swift's tasks.
  package enum Finding: Sendable {
    case none
    /// With the reason, as the end of a sentence about the image.
    case unreadable(String)
    case known(ConcurrencyRuntime)
  }

  /// Where the loader says where a library's thread-local block is. Nil for a program.
  package let moduleSlot: UInt64?
  /// Of the variable with a thread's task: from the start of that block, or else from the thread pointer.
  package let taskOffset: Int64
  /// Nil before Swift 6.3, where tasks always allocate from slabs.
  package let slabSwitch: UInt64?
  /// The last byte of each call that resumes a task.
  package let resumingCalls: [UInt64]
  /// The runtime's own functions that an async function may jump to.
  package let asyncFunctions: [Range<UInt64>]

  enum Symbol: String, CaseIterable {
    case activeTask = "_ZN12_GLOBAL__N_110ActiveTask5ValueE"
    case slabSwitch = "_ZN5swift26TaskAllocatorConfiguration11enableStateE"
    case runJob = "_ZN5swift34runJobInEstablishedExecutorContextEPNS_3JobE"
    case switchTask = "swift_task_switch"
    case allocate = "swift_task_alloc"
    case create = "swift_task_create_common"
    case pushName = "_ZN5swift9AsyncTask19pushInitialTaskNameEPKc"
    case layoutVersion = "_swift_concurrency_debug_internal_layout_version"
  }

  private static let swiftSection = "swift5_type_metadata"
  private static let libraryName = "libswift_Concurrency.so"
  private static let asyncPrefixes = ["swift_task", "swift_asyncLet", "swift_continuation"]
  private static let longestName = 256
  private static let testedLayoutVersion: [UInt8] = [1, 0, 0, 0]

  /// `findDebugFile` is asked only for a Swift image that has been stripped.
  static func find(in elf: ElfFile, of image: Image, findDebugFile: () -> ElfFile?) -> Finding {
    guard elf.section(named: swiftSection) != nil,
      let block = elf.programHeaders.first(where: { $0.p_type == PT_TLS })
    else { return .none }
    guard let (symbols, asyncFunctions) = symbols(in: elf) ?? findDebugFile().flatMap(symbols) else {
      let isLinkedIn = image.kind == .executable && !elf.neededLibraries.contains { $0.hasPrefix("libswift") }
      let mayHoldRuntime = isLinkedIn || image.path.baseName.hasPrefix(libraryName)
      return mayHoldRuntime ? .unreadable("has been stripped of its symbols") : .none
    }
    guard let task = symbols[.activeTask], symbols[.runJob] != nil else { return .none }
    func bytes(of symbol: Symbol) -> [UInt8]? {
      symbols[symbol].flatMap { found in
        elf.bytes(from: found.st_value).map { Array($0.prefix(Int(clamping: found.st_size))) }
      }
    }
    let untested = Finding.unreadable(
      "has a concurrency runtime whose layout Shark has not been tested with; it knows Swift 6.3 on x86-64, and 6.2 on arm64"
    )
    guard let patterns = image.architecture.concurrencyCode,
      bytes(of: .layoutVersion) ?? testedLayoutVersion == testedLayoutVersion,
      patterns.showsTestedLayout(code: { bytes(of: $0) ?? [] })
    else { return untested }
    let calls = [Symbol.runJob, .switchTask].map { function in
      patterns.resumingCalls(in: bytes(of: function) ?? []).map { (symbols[function]?.st_value ?? 0) &+ UInt64($0) }
    }
    let isProgram = image.kind == .executable
    let inLibrary = isProgram ? nil : patterns.place(ofLibraryVariable: task.st_value, among: relocations(in: elf))
    guard calls.allSatisfy({ $0.count == 1 }), isProgram || inLibrary != nil else { return untested }
    let offset = inLibrary?.offset ?? patterns.offset(ofProgramBlock: block) &+ task.st_value
    return .known(
      ConcurrencyRuntime(
        moduleSlot: inLibrary?.slot, taskOffset: Int64(bitPattern: offset), slabSwitch: symbols[.slabSwitch]?.st_value,
        resumingCalls: calls.flatMap { $0 }, asyncFunctions: asyncFunctions))
  }

  /// Nil where the file has no symbol table.
  private static func symbols(in elf: ElfFile) -> (named: [Symbol: GElf_Sym], asyncFunctions: [Range<UInt64>])? {
    guard let section = elf.section(named: ".symtab") else { return nil }
    let names = elf.linkedBytes(of: section)
    let all: [GElf_Sym] = entries(of: section, in: elf)
    func isNamed(_ entry: GElf_Sym, _ name: String) -> Bool {
      let text = names.dropFirst(Int(entry.st_name))
      return entry.st_shndx != SHN_UNDEF && text.dropFirst(name.utf8.count).first == 0 && text.starts(with: name.utf8)
    }
    // Few symbols are thread-local, so this is quick for the images that only use the runtime.
    guard all.contains(where: { $0.st_info & 0xF == STT_TLS && isNamed($0, Symbol.activeTask.rawValue) }) else {
      return ([:], [])
    }
    var named: [Symbol: GElf_Sym] = [:]
    var asyncFunctions: [Range<UInt64>] = []
    // Most names are Swift's own, which start with a dollar.
    for entry in all where entry.st_shndx != SHN_UNDEF && names.dropFirst(Int(entry.st_name)).first != UInt8(ascii: "$")
    {
      let name = String(
        decoding: names.dropFirst(Int(entry.st_name)).prefix(longestName).prefix { $0 != 0 }, as: UTF8.self)
      if let symbol = Symbol(rawValue: name) { named[symbol] = entry }
      if asyncPrefixes.contains(where: name.hasPrefix) || (name.hasPrefix("_ZL") && name.contains("AsyncContext")) {
        asyncFunctions.append(entry.st_value..<max(entry.st_value, entry.st_value &+ entry.st_size))
      }
    }
    return (named, asyncFunctions)
  }

  private static func relocations(in elf: ElfFile) -> [GElf_Rela] {
    [".rela.dyn", ".rela.plt"].compactMap { elf.section(named: $0) }.flatMap { entries(of: $0, in: elf) as [GElf_Rela] }
  }

  private static func entries<Entry: BitwiseCopyable>(of section: ElfFile.Section, in elf: ElfFile) -> [Entry] {
    let bytes = elf.bytes(of: section)
    let step = MemoryLayout<Entry>.stride
    return (0..<bytes.count / step).map { bytes.loadUnaligned(fromByteOffset: $0 * step, as: Entry.self) }
  }
}
