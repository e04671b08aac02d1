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

  /// Where a library has the number of its thread-local block. Nil for a program.
  package let moduleSlot: UInt64?
  /// Of the variable with a thread's task: from the start of that block, or else from the thread pointer.
  package let taskOffset: Int64
  package let slabSwitch: UInt64
  /// The last byte of each call that resumes a task.
  package let resumingCalls: [UInt64]
  /// The runtime's own functions that an async function may jump to.
  package let asyncFunctions: [Range<UInt64>]

  private enum Symbol: String, CaseIterable {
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
  /// The x86-64 instructions that show the offsets in `Runtimes/swift/walker.h`.
  private static let testedCode: [(function: Symbol, bytes: [UInt8])] = [
    // add $0x70, %rax: the task's allocator.
    (.allocate, [0x48, 0x83, 0xC0, 0x70]),
    // mov %rax, 0xd0(%r15): a child's parent.
    (.create, [0x49, 0x89, 0x87, 0xD0, 0, 0, 0]),
    // movq $6, (%r15): the kind of a name's record.
    (.pushName, [0x49, 0xC7, 0x07, 6, 0, 0, 0]),
    // cmpxchg16b 0x60(%r15): the status. mov 0x40(%r15), %r14: the context to resume on.
    (.runJob, [0x49, 0x0F, 0xC7, 0x4F, 0x60]), (.runJob, [0x4D, 0x8B, 0x77, 0x40]),
  ]
  /// The end of `call *0x38(task)`, and the `sub $8, %rsp` that takes back the word which an async function pops.
  private static let resumingCode: [UInt8] = [0x38, 0x48, 0x83, 0xEC, 0x08]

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
    let calls = [Symbol.runJob, .switchTask].map { function in
      (bytes(of: function) ?? []).ranges(of: resumingCode).map {
        (symbols[function]?.st_value ?? 0) &+ UInt64($0.lowerBound)
      }
    }
    let moduleSlot = image.kind == .executable ? nil : moduleSlot(in: elf)
    guard image.architecture == .amd64, bytes(of: .layoutVersion) ?? testedLayoutVersion == testedLayoutVersion,
      testedCode.allSatisfy({ bytes(of: $0.function)?.firstRange(of: $0.bytes) != nil }),
      calls.allSatisfy({ $0.count == 1 }), let slabSwitch = symbols[.slabSwitch],
      moduleSlot != nil || image.kind == .executable
    else {
      return .unreadable("has a concurrency runtime whose layout Shark has not been tested with; it knows Swift 6.3")
    }
    // A program's block ends at the thread pointer, with its start aligned as in the file.
    let padding = (0 &- block.p_vaddr &- block.p_memsz) % max(1, block.p_align)
    let offset = moduleSlot == nil ? task.st_value &- block.p_memsz &- padding : task.st_value
    return .known(
      ConcurrencyRuntime(
        moduleSlot: moduleSlot, taskOffset: Int64(bitPattern: offset), slabSwitch: slabSwitch.st_value,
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

  /// The loader writes a library's own number where a relocation of this kind names no symbol.
  private static func moduleSlot(in elf: ElfFile) -> UInt64? {
    let relocations: [GElf_Rela] = elf.section(named: ".rela.dyn").map { entries(of: $0, in: elf) } ?? []
    return relocations.first { $0.r_info == R_X86_64_DTPMOD64 }?.r_offset
  }

  private static func entries<Entry: BitwiseCopyable>(of section: ElfFile.Section, in elf: ElfFile) -> [Entry] {
    let bytes = elf.bytes(of: section)
    let step = MemoryLayout<Entry>.stride
    return (0..<bytes.count / step).map { bytes.loadUnaligned(fromByteOffset: $0 * step, as: Entry.self) }
  }
}
