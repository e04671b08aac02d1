import CElfUtils

extension ElfFile {
  /// Whether it takes that symbol from another file.
  package func imports(_ name: String) -> Bool {
    guard let (symbols, names) = dynamicSymbols else { return false }
    let wanted = Array(name.utf8) + [0]
    return symbols.contains { $0.st_shndx == SHN_UNDEF && names.dropFirst(Int($0.st_name)).starts(with: wanted) }
  }
}
