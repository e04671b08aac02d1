/// Where to look for binaries and debug files, beside the usual places.
package struct SymbolSearch: Equatable, Sendable {
  /// Folders, searched to any depth, and single files. They are matched by build ID.
  package var places: [String] = []
  /// A copy of the target's file system.
  package var sysroot: String?

  /// Folders of sources as they were at the build, and where they are now.
  package var sourceMap: [[String]] = []

  package init() {}
}

extension SymbolSearch {
  /// The flags that give it.
  package var arguments: [String] {
    let maps = sourceMap.flatMap { ["--source-map", $0.joined(separator: "=")] }
    return places.flatMap { ["--symbols", $0] } + maps + (sysroot.map { ["--sysroot", $0] } ?? [])
  }
}
