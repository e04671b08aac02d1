/// A stretch of memory, and the file behind it.
package struct MappedRegion: Equatable, Sendable {
  package var range: Range<RuntimeAddress>
  package var fileOffset: UInt64
  /// Empty, `//anon` or a name in brackets where there is no file.
  package var path: String
  package var device: UInt64 = 0
  package var inode: UInt64 = 0
  /// Zero where it is unknown.
  package var inodeGeneration: UInt64 = 0
  package var isShared = false
  /// Only an imported mapping may have one.
  package var buildID: [UInt8] = []

  package static let vdsoPath = "[vdso]"

  package init(range: Range<RuntimeAddress>, fileOffset: UInt64, path: String) {
    self.range = range
    self.fileOffset = fileOffset
    self.path = path
  }
}
