import SharkBinary
import SharkModel

/// What a program's file says of how it allocates.
package struct ProgramFile {
  private let elf: ElfFile

  /// Nil for a script, or a file that cannot be read.
  package init?(path: String) {
    guard let elf = ElfFile(path: path) else { return nil }
    self.elf = elf
  }

  package var architecture: Architecture { elf.architecture }
  package var isGo: Bool { elf.isGo }
  package var libraries: [String] { elf.neededLibraries }
  package var usesGlibcLoader: Bool { elf.interpreter?.contains("ld-linux") == true }

  /// Its own, or else its loader's: musl's loader is its C library too.
  package var allocator: Allocator? {
    Allocator(elf) ?? elf.interpreter.flatMap { ElfFile(path: $0) }.flatMap(Allocator.init)
  }
}
