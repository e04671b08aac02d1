import CElfUtils
import SharkModel

/// Something that an image defines.
package struct ElfSymbol: Sendable {
  package enum Kind: Sendable {
    case function, variable
    /// A function that the loader calls to choose one of several implementations.
    case resolver
  }

  package let name: String
  package let kind: Kind
  package let address: UInt64
  package let size: UInt64
  package let isLocal: Bool
}

extension ElfFile {
  /// Those of both its tables, so some come twice.
  package func symbols(of kinds: Set<ElfSymbol.Kind>) -> [ElfSymbol] {
    let kindsByType: [Int32: ElfSymbol.Kind] = [STT_FUNC: .function, STT_OBJECT: .variable, STT_GNU_IFUNC: .resolver]
    var found: [ElfSymbol] = []
    for section in sections where section.name == ".dynsym" || section.name == ".symtab" {
      guard let data = data(of: section) else { continue }
      var (symbol, index) = (GElf_Sym(), Int32(0))
      while gelf_getsym(data, index, &symbol) != nil {
        index += 1
        guard let kind = kindsByType[Int32(symbol.st_info & 0xF)], kinds.contains(kind), symbol.st_shndx != SHN_UNDEF,
          let name = string(at: Int(symbol.st_name), inSection: Int(section.header.sh_link))
        else { continue }
        found.append(
          ElfSymbol(
            name: name, kind: kind, address: symbol.st_value, size: symbol.st_size,
            isLocal: symbol.st_info >> 4 == STB_LOCAL))
      }
    }
    return found
  }
}
