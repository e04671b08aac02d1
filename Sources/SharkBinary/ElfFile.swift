import CElfUtils
import SharkModel
import SharkSystem

/// A mapped ELF file, through libelf. A handle belongs to one thread.
package final class ElfFile {
  package struct Section {
    package let name: String
    package let header: GElf_Shdr
    fileprivate let handle: OpaquePointer

    package var addresses: Range<UInt64> { header.sh_addr..<max(header.sh_addr, header.sh_addr &+ header.sh_size) }
  }

  package let handle: OpaquePointer
  package let file: FileDescriptor
  let header: GElf_Ehdr
  private var isRenamed = false
  private var expanded: [UnsafeMutableRawBufferPointer] = []
  private var expandedNames: Set<String> = []

  private static let isLibraryReady = elf_version(UInt32(EV_CURRENT)) != EV_NONE

  /// Nil where the file is not ELF.
  package init?(_ file: FileDescriptor) {
    TruncationGuard.install()
    guard Self.isLibraryReady, !file.isMostlyHoles, let handle = elf_begin(file.number, ELF_C_READ_MMAP, nil) else {
      return nil
    }
    var header = GElf_Ehdr()
    guard elf_kind(handle) == ELF_K_ELF, gelf_getehdr(handle, &header) != nil else {
      elf_end(handle)
      return nil
    }
    self.handle = handle
    self.file = file
    self.header = header
  }

  package convenience init?(path: String, root: FileDescriptor? = nil) {
    guard let file = try? FileDescriptor(regularFile: path, root: root) else { return nil }
    self.init(file)
  }

  deinit {
    elf_end(handle)
    for buffer in expanded { buffer.deallocate() }
  }

  package var entry: FileAddress { FileAddress(header.e_entry) }

  package var architecture: Architecture {
    switch Int32(header.e_machine) {
    case EM_X86_64: .amd64
    case EM_386: .i386
    case EM_AARCH64: .arm64
    case let machine: Architecture(name: Self.otherMachines[machine] ?? "ELF machine \(machine)")
    }
  }

  private static let otherMachines: [Int32: String] = [
    EM_ARM: "arm", EM_RISCV: "riscv", EM_PPC: "ppc", EM_PPC64: "ppc64", EM_S390: "s390", EM_MIPS: "mips",
    EM_SPARCV9: "sparc64", EM_LOONGARCH: "loongarch", EM_BPF: "bpf",
  ]

  package var buildID: [UInt8] {
    var start: UnsafeRawPointer?
    let length = dwelf_elf_gnu_build_id(handle, &start)
    return length > 0 && length <= 64 ? Array(UnsafeRawBufferPointer(start: start, count: length)) : []
  }

  package var programHeaders: [GElf_Phdr] {
    var count = 0
    guard elf_getphdrnum(handle, &count) == 0 else { return [] }
    return (0..<Int32(min(count, 1024))).compactMap { index in
      var header = GElf_Phdr()
      return gelf_getphdr(handle, index, &header) == nil ? nil : header
    }
  }

  /// The sections that have contents in this file.
  package private(set) lazy var sections: [Section] = {
    var found = [Section]()
    var names = 0
    guard elf_getshdrstrndx(handle, &names) == 0 else { return [] }
    var section: OpaquePointer?
    while let next = elf_nextscn(handle, section) {
      section = next
      var header = GElf_Shdr()
      guard gelf_getshdr(next, &header) != nil, header.sh_type != SHT_NOBITS else { continue }
      found.append(Section(name: string(at: Int(header.sh_name), inSection: names) ?? "", header: header, handle: next))
    }
    return found
  }()

  package private(set) lazy var isGo = sections.contains { $0.name == ".go.buildinfo" || $0.name == ".note.go.buildid" }

  private lazy var stubSections = sections.filter { $0.name.hasPrefix(".plt") || $0.name == ".iplt" }

  /// The section of PLT stubs that holds `address`, if one does.
  package func stubSection(containing address: FileAddress) -> Section? {
    stubSections.first { $0.addresses.contains(address.value) }
  }

  package func section(named name: String) -> Section? { sections.first { $0.name == name } }

  /// Whether it holds `.debug_NAME`, compressed or not.
  package func hasDebugSection(_ name: String) -> Bool {
    sections.contains { $0.name == ".debug_" + name || $0.name == ".zdebug_" + name }
  }

  package func data(of section: Section) -> UnsafeMutablePointer<Elf_Data>? { elf_getdata(section.handle, nil) }

  /// Valid for as long as this handle is.
  package func bytes(of section: Section) -> UnsafeRawBufferPointer { Self.bytes(in: data(of: section)) }

  /// The bytes of the section that `section` links to, such as a symbol table's strings.
  package func linkedBytes(of section: Section) -> UnsafeRawBufferPointer {
    Self.bytes(in: elf_getscn(handle, Int(section.header.sh_link)).flatMap { elf_getdata($0, nil) })
  }

  package func string(at offset: Int, inSection index: Int) -> String? {
    elf_strptr(handle, index, offset).map { String(cString: $0) }
  }

  /// BOLT leaves the rules of the functions that it did not move in this section.
  static let originalFramesName = ".bolt.org.eh_frame"

  /// A second handle, in which those rules stand as the only `.eh_frame`. Nil for a file that BOLT has not rewritten.
  var withOriginalFrames: ElfFile? {
    guard !isRenamed, section(named: Self.originalFramesName) != nil, let copy = ElfFile(file),
      let original = copy.section(named: Self.originalFramesName), let current = copy.section(named: ".eh_frame")
    else { return nil }
    func rename(_ section: Section, to name: UInt32) {
      var header = section.header
      header.sh_name = name
      gelf_update_shdr(section.handle, &header)
    }
    for section in copy.sections where section.name.hasPrefix(".eh_frame") { rename(section, to: 0) }
    rename(original, to: current.header.sh_name)
    copy.isRenamed = true
    return copy
  }

  /// The bytes of the file from an address to the end of its segment. They are valid for as long as this handle is.
  func bytes(from address: UInt64) -> UnsafeRawBufferPointer? {
    var size = 0
    guard let start = elf_rawfile(handle, &size),
      let segment = loads.first(where: { address &- $0.p_vaddr < $0.p_filesz }), segment.p_offset <= size,
      segment.p_filesz <= UInt64(size) - segment.p_offset
    else { return nil }
    let offset = address - segment.p_vaddr
    return UnsafeRawBufferPointer(start: start + Int(segment.p_offset + offset), count: Int(segment.p_filesz - offset))
  }

  private lazy var loads = programHeaders.filter { $0.p_type == PT_LOAD }

  /// The exported symbols and their names, as the loader finds them in a file with no section headers.
  package var dynamicSymbols: (symbols: [GElf_Sym], names: UnsafeRawBufferPointer)? {
    guard gelf_getclass(handle) == ELFCLASS64, let segment = programHeaders.first(where: { $0.p_type == PT_DYNAMIC }),
      let bytes = bytes(from: segment.p_vaddr)
    else { return nil }
    func values<Value: BitwiseCopyable>(in bytes: UnsafeRawBufferPointer, size: UInt64) -> [Value] {
      let step = MemoryLayout<Value>.stride
      return (0..<min(bytes.count, Int(clamping: size)) / step).map {
        bytes.loadUnaligned(fromByteOffset: $0 * step, as: Value.self)
      }
    }
    let entries: [(tag: Int64, value: UInt64)] = values(in: bytes, size: segment.p_filesz)
    let tags = Dictionary(
      entries.prefix { $0.tag != DT_NULL }.map { (Int32(truncatingIfNeeded: $0.tag), $0.value) }
    ) { first, _ in first }
    guard let start = tags[DT_SYMTAB], let symbols = self.bytes(from: start),
      let names = tags[DT_STRTAB].flatMap(self.bytes(from:))
    else { return nil }
    // No entry gives the table's size. It ends where the next of the loader's tables starts.
    let others = [DT_STRTAB, DT_HASH, DT_GNU_HASH, DT_VERSYM, DT_VERDEF, DT_VERNEED, DT_RELA, DT_JMPREL]
    let end = others.compactMap { tags[$0] }.filter { $0 > start }.min() ?? .max
    return (values(in: symbols, size: end - start), names)
  }

  /// Keeps libdw from loading a section, which it would decompress whether it is needed or not.
  func hide(_ section: Section) {
    var header = section.header
    header.sh_type = UInt32(SHT_NOBITS)
    gelf_update_shdr(section.handle, &header)
  }

  /// Decompresses a section for libelf, which before version 0.189 knows only zlib.
  func expandIfZstandard(_ section: Section) {
    var header = section.header
    var prefix = GElf_Chdr()
    // 2 is ELFCOMPRESS_ZSTD.
    guard !expandedNames.contains(section.name), header.sh_flags & UInt64(SHF_COMPRESSED) != 0,
      gelf_getchdr(section.handle, &prefix) != nil,
      prefix.ch_type == 2, prefix.ch_size < 1 << 33, prefix.ch_size / UInt64(Limits.streamRatio) <= header.sh_size,
      let data = data(of: section),
      let bytes = Zstandard().decompress(
        Array(bytes(of: section).dropFirst(gelf_fsize(handle, ELF_T_CHDR, 1, UInt32(EV_CURRENT)))),
        size: Int(prefix.ch_size))
    else { return }
    replaceBytes(of: section, with: bytes)
    data.pointee.d_type = ELF_T_BYTE
    header.sh_flags = header.sh_flags & ~UInt64(SHF_COMPRESSED)
    header.sh_size = prefix.ch_size
    gelf_update_shdr(section.handle, &header)
  }

  /// The decompressed contents of a section; empty where there is none such.
  func expandedBytes(ofSection name: String) -> UnsafeRawBufferPointer {
    guard let section = section(named: name) else { return UnsafeRawBufferPointer(start: nil, count: 0) }
    if !expandedNames.contains(name) {
      expandIfZstandard(section)
      expandedNames.insert(name)
      // For a section that is not compressed, this fails and changes nothing.
      elf_compress(section.handle, 0, 0)
    }
    return bytes(of: section)
  }

  /// Gives libelf a copy of a section, with `tail` after it, which may be written to. Nil where there is none such.
  func makeWritable(section name: String, adding tail: [UInt8] = []) -> UnsafeMutableRawBufferPointer? {
    let bytes = expandedBytes(ofSection: name)
    return section(named: name).map { replaceBytes(of: $0, with: bytes + tail) }
  }

  @discardableResult
  private func replaceBytes(of section: Section, with bytes: [UInt8]) -> UnsafeMutableRawBufferPointer {
    let copy = UnsafeMutableRawBufferPointer.allocate(byteCount: bytes.count, alignment: 8)
    copy.copyBytes(from: bytes)
    expanded.append(copy)
    // libelf has two views of a section. libdw 0.188 reads the first, and 0.192 the second.
    for view in [data(of: section), elf_rawdata(section.handle, nil)] {
      view?.pointee.d_buf = copy.baseAddress
      view?.pointee.d_size = copy.count
    }
    return copy
  }

  private static func bytes(in data: UnsafeMutablePointer<Elf_Data>?) -> UnsafeRawBufferPointer {
    guard let data, let start = data.pointee.d_buf else { return UnsafeRawBufferPointer(start: nil, count: 0) }
    return UnsafeRawBufferPointer(start: start, count: data.pointee.d_size)
  }
}
