import SharkConvert
import SharkModel

/// What the recorder keeps for the forked children of a family, which may have neither /proc nor their parent's files.
final class Inheritance {
  struct Code {
    /// As the agent sent it.
    let line: [UInt8]
    let region: MappedRegion
    let source: CodeSource
  }

  var arguments: [String] = []
  /// The latest at each range of addresses. So an image is opened once, however many children map it.
  private var codeByRange: [ArraySlice<UInt8>: Code] = [:]

  private static func range(in line: [UInt8]) -> ArraySlice<UInt8> { line.prefix { $0 != UInt8(ascii: " ") } }

  func code(for line: [UInt8]) -> Code? {
    guard let known = codeByRange[Self.range(in: line)], known.line == line else { return nil }
    return known
  }

  func remember(_ code: Code) {
    // Generated code is named by a map of each process's own.
    guard case .image = code.source else { return }
    codeByRange[Self.range(in: code.line)] = code
  }
}
