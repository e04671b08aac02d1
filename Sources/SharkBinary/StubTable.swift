import CElfUtils
import SharkModel

/// Tells where a PLT stub leads: it jumps through a slot, and a relocation says what fills that slot.
package struct StubTable {
  package enum Destination {
    case symbol(String)
    /// An indirect function, known by the address of its resolver.
    case resolver(FileAddress)
  }

  private let elf: ElfFile
  private let format: any StubFormat
  private var relocations: [UInt64: GElf_Rela] = [:]

  /// Nil where Shark cannot read the stubs of the file's architecture.
  package init?(_ elf: ElfFile) {
    guard let format = elf.architecture.stubFormat else { return nil }
    self.elf = elf
    self.format = format
    for section in elf.sections where section.header.sh_type == SHT_RELA {
      var relocation = GElf_Rela()
      var index: Int32 = 0
      let data = elf.data(of: section)
      while gelf_getrela(data, index, &relocation) != nil {
        index += 1
        let type = Int32(truncatingIfNeeded: relocation.r_info)
        if format.fillsSlot(relocationType: type) {
          relocations[relocation.r_offset] = relocation
        }
      }
    }
  }

  package func destination(of address: FileAddress, in stubs: ElfFile.Section) -> Destination? {
    let offset = Int(address.value - stubs.addresses.lowerBound)
    let extents = format.extents(ofStubAt: offset, in: elf.bytes(of: stubs))
    for start in extents.map(\.lowerBound) {
      let code = Array(elf.bytes(of: stubs).dropFirst(start).prefix(extents.last?.count ?? 0))
      guard let slot = format.slot(ofStub: code[...], at: stubs.addresses.lowerBound &+ UInt64(start)),
        let found = destination(ofSlot: slot)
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
