import CElfUtils
import SharkModel
import SharkSystem

/// A `.dwp` file: the `.dwo` files of a program, packed into one.
///
/// libdw reads those only from version 0.191 on. So each unit that is asked for is unpacked into a file in memory, which
/// libdw opens as that unit's `.dwo`. That one file serves all units in turn: it starts with the strings that they share,
/// and each adds its own sections and section headers, and points the ELF header at those.
final class DwarfPackage {
  private let elf: ElfFile
  private let index: PackageIndex
  private let scratch: FileDescriptor
  private var scratchSize = MemoryLayout<Elf64_Ehdr>.size
  private var strings = 0..<0

  init?(_ elf: ElfFile) {
    guard let index = try? PackageIndex(elf.expandedBytes(ofSection: ".debug_cu_index")),
      let scratch = try? withUnsafeBytes(of: Elf64_Ehdr(), { try FileDescriptor(holding: $0) })
    else { return nil }
    self.elf = elf
    self.index = index
    self.scratch = scratch
    guard let strings = try? append(elf.expandedBytes(ofSection: ".debug_str.dwo")) else { return nil }
    self.strings = strings
  }

  /// Where libdw finds the unit that was last unpacked.
  var path: String { "/proc/self/fd/\(scratch.number)" }

  func holds(_ unit: UInt64) -> Bool { index.units[unit] != nil }

  func unpack(_ unit: UInt64) throws(SystemError) {
    var sections = [(name: ".debug_str.dwo", range: strings)]
    for part in index.units[unit] ?? [] {
      let name = ".debug_\(part.section).dwo"
      let whole = elf.expandedBytes(ofSection: name)
      guard part.range.upperBound <= whole.count else { continue }
      sections.append((name, try append(UnsafeRawBufferPointer(rebasing: whole[part.range]))))
    }

    var names: [UInt8] = [0]
    var headers = [Elf64_Shdr()]
    for section in sections {
      headers.append(Self.header(nameAt: names.count, type: SHT_PROGBITS, range: section.range))
      names += section.name.utf8 + [0]
    }
    headers.append(Self.header(nameAt: 0, type: SHT_STRTAB, range: try append(names)))
    var header = elf.header
    header.e_phoff = 0
    header.e_phnum = 0
    header.e_shoff = UInt64(try append(headers).lowerBound)
    header.e_shnum = UInt16(headers.count)
    header.e_shstrndx = UInt16(headers.count - 1)
    try scratch.overwriteStart(with: withUnsafeBytes(of: header) { Array($0) })
  }

  private static func header(nameAt name: Int, type: Int32, range: Range<Int>) -> Elf64_Shdr {
    var header = Elf64_Shdr()
    header.sh_name = UInt32(name)
    header.sh_type = UInt32(type)
    header.sh_offset = UInt64(range.lowerBound)
    header.sh_size = UInt64(range.count)
    header.sh_addralign = 1
    return header
  }

  private func append<Value>(_ values: [Value]) throws(SystemError) -> Range<Int> {
    try values.withUnsafeBufferPointer { buffer throws(SystemError) in try append(UnsafeRawBufferPointer(buffer)) }
  }

  /// What follows is aligned for section headers.
  private func append(_ bytes: UnsafeRawBufferPointer) throws(SystemError) -> Range<Int> {
    let range = scratchSize..<scratchSize + bytes.count
    let padding = [UInt8](repeating: 0, count: -bytes.count & 7)
    try scratch.write(bytes)
    try scratch.write(padding)
    scratchSize = range.upperBound + padding.count
    return range
  }
}
