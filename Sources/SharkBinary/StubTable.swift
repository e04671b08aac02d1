import CElfUtils
import SharkModel
import SharkUnwind

/// Tells where a PLT stub leads: it jumps through a slot, and a relocation says what fills that slot.
package struct StubTable {
  package enum Destination {
    case symbol(String)
    /// An indirect function, known by the address of its resolver.
    case resolver(FileAddress)
  }

  private let elf: ElfFile
  private var relocations: [UInt64: GElf_Rela] = [:]

  package init(_ elf: ElfFile) {
    self.elf = elf
    for section in elf.sections where section.header.sh_type == SHT_RELA {
      var (relocation, index) = (GElf_Rela(), Int32(0))
      let data = elf.data(of: section)
      while gelf_getrela(data, index, &relocation) != nil {
        index += 1
        let type = Int32(truncatingIfNeeded: relocation.r_info)
        if type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT || type == R_X86_64_IRELATIVE {
          relocations[relocation.r_offset] = relocation
        }
      }
    }
  }

  package func destination(of address: FileAddress, in stubs: ElfFile.Section) -> Destination? {
    let (code, offset) = (elf.bytes(of: stubs), Int(address.value - stubs.addresses.lowerBound))
    // Stubs take 8 or 16 bytes, and not every linker says which.
    for start in [offset & ~7, offset & ~15] {
      guard let slot = Instructions.slotOffset(ofStub: Array(code.dropFirst(start).prefix(16))),
        let found = destination(ofSlot: stubs.addresses.lowerBound &+ UInt64(truncatingIfNeeded: start + slot))
      else { continue }
      return found
    }
    return nil
  }

  package func destination(ofSlot slot: UInt64) -> Destination? {
    guard let relocation = relocations[slot] else { return nil }
    if relocation.r_info >> 32 == 0 { return .resolver(FileAddress(UInt64(bitPattern: relocation.r_addend))) }
    var symbol = GElf_Sym()
    guard let table = elf.section(named: ".dynsym"),
      gelf_getsym(elf.data(of: table), Int32(clamping: relocation.r_info >> 32), &symbol) != nil
    else { return nil }
    return elf.string(at: Int(symbol.st_name), inSection: Int(table.header.sh_link)).map(Destination.symbol)
  }
}
