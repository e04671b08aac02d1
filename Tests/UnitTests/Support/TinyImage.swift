import CElfUtils
import SharkBinary
import SharkSystem

extension ImageFile {
  /// A library whose second page is code with no rules and no return. An indirect call ends at its eighth byte.
  static func withNoRules(_ path: String) -> ImageFile {
    tinyLibrary.flatMap { ImageFile($0, path: path) } ?? ImageFile(unreadable: path)
  }
}

private let tinyLibrary: FileDescriptor? = {
  let page = 0x1000
  var header = Elf64_Ehdr()
  withUnsafeMutableBytes(of: &header.e_ident) { $0.copyBytes(from: [0x7F] + "ELF".utf8 + [2, 1, 1]) }
  header.e_type = UInt16(ET_DYN)
  header.e_machine = UInt16(EM_X86_64)
  header.e_version = 1
  header.e_phoff = UInt64(MemoryLayout<Elf64_Ehdr>.size)
  header.e_phentsize = UInt16(MemoryLayout<Elf64_Phdr>.size)
  header.e_phnum = 1
  let size = UInt64(page)
  let segment = Elf64_Phdr(
    p_type: UInt32(PT_LOAD), p_flags: UInt32(PF_R | PF_X), p_offset: size, p_vaddr: size, p_paddr: size, p_filesz: size,
    p_memsz: size, p_align: size)
  var bytes = withUnsafeBytes(of: header, Array.init) + withUnsafeBytes(of: segment, Array.init)
  bytes += repeatElement(0xCC, count: 2 * page - bytes.count)
  bytes.replaceSubrange(page + 6..<page + 8, with: [0xFF, 0xD0])
  return bytes.withUnsafeBytes { try? FileDescriptor(holding: $0) }
}()
