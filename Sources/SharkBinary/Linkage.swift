import CElfUtils
import SharkModel

/// What an image needs from the loader, and what it defines.
extension ElfFile {
  /// The dynamic loader that it asks for; nil for a static program.
  package var interpreter: String? {
    guard let header = programHeaders.first(where: { $0.p_type == PT_INTERP }),
      let offset = Int(exactly: header.p_offset),
      let bytes = try? file.read(upTo: Int(min(header.p_filesz, 4096)), at: offset)
    else { return nil }
    return String(decoding: bytes.prefix { $0 != 0 }, as: UTF8.self)
  }

  package var neededLibraries: [String] {
    guard let section = section(named: ".dynamic"), let data = data(of: section) else { return [] }
    var (entry, index, names) = (GElf_Dyn(), Int32(0), [String?]())
    while gelf_getdyn(data, index, &entry) != nil {
      index += 1
      if entry.d_tag == DT_NEEDED {
        names.append(string(at: Int(clamping: entry.d_un.d_val), inSection: Int(section.header.sh_link)))
      }
    }
    return names.compactMap { $0 }
  }

  /// Where in the file each of these functions starts, for those that it defines.
  package func offsets(ofFunctions wanted: Set<String>) -> [String: UInt64] {
    var found: [String: UInt64] = [:]
    let segments = programHeaders.filter { $0.p_type == PT_LOAD }
    for symbol in symbols(of: [.function]) where wanted.contains(symbol.name) {
      guard let segment = segments.first(where: { symbol.address &- $0.p_vaddr < $0.p_filesz }) else { continue }
      // A file's own function of that name is not the one that others call.
      if !symbol.isLocal || found[symbol.name] == nil && interpreter == nil {
        found[symbol.name] = symbol.address &- segment.p_vaddr &+ segment.p_offset
      }
    }
    return found
  }
}
