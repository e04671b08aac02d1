import CElfUtils

extension ElfFile {
  /// Those of `wanted` that it takes from another file.
  package func imports(among wanted: [String]) -> [String] {
    guard let (symbols, names) = dynamicSymbols else { return [] }
    let undefined = symbols.filter { $0.st_shndx == SHN_UNDEF }.map { names.dropFirst(Int($0.st_name)) }
    return wanted.filter { name in
      let bytes = Array(name.utf8) + [0]
      return undefined.contains { $0.starts(with: bytes) }
    }
  }
}
