import SharkBinary
import SharkModel
import SharkSymbols

/// Reads the functions of one binary.
package final class CodeReader {
  package let image: Image
  package let namer: ImageNamer
  private let binary: ImageFile
  private var targetNames: [UInt64: String?] = [:]

  package init(_ binary: ImageFile, as image: Image, finder: DebugFileFinder) {
    // An older session has only the host's architecture, and a 64-bit host also runs 32-bit programs.
    var image = image
    image.architecture = binary.image.architecture
    self.image = image
    self.binary = binary
    namer = ImageNamer(image, binary: binary, finder: finder)
  }

  /// Nil where the file has no code there, as in a debug file, or none that can be decoded. Lines are read only
  /// `withLines`, since DWARF is slow.
  package func function(at extent: Range<UInt64>, withLines: Bool) -> FunctionBody? {
    guard let decoder = image.architecture.instructionDecoder else { return nil }
    let start = FileAddress(extent.lowerBound)
    var code = MachineCode(
      image: image, start: start, bytes: binary.code(at: start, count: min(extent.count, Limits.functionBytes)))
    guard !code.bytes.isEmpty else { return nil }
    let listing = Listing(lines: decoder.lines(of: code, syntax: .intel))
    for line in listing.lines {
      if let target = line.target, line.isIndirect || line.flow == .call || !extent.contains(target) {
        if targetNames[target] == nil {
          targetNames[target] =
            line.isIndirect ? namer.name(ofSlot: target) : namer.function(at: FileAddress(target)).name
        }
        code.targets[target] = targetNames[target] ?? nil
      }
      guard withLines, case let chain = namer.locations(at: FileAddress(line.address)), chain != code.places.last?.chain
      else { continue }
      code.places.append((Int(line.address - start.value), chain))
    }
    return FunctionBody(code, decoder: decoder, listing: listing)
  }
}
