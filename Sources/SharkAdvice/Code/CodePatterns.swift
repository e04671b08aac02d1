import SharkCode
import SharkModel

extension Architecture {
  /// Nil where the code rules do not know its instructions.
  var codePatterns: (any CodePatterns)? {
    switch self {
    case .amd64: X8664Patterns()
    case .arm64: ARM64Patterns()
    default: nil
    }
  }
}

/// What the code rules look for, in the instructions of one architecture.
protocol CodePatterns {
  func isIntegerDivision(_ line: Listing.Line) -> Bool
  func isFloatDivision(_ line: Listing.Line) -> Bool
  /// Whether it locks memory, or is a full fence.
  func isAtomic(_ line: Listing.Line) -> Bool
  /// Whether a function is one that a compiler calls in place of such an instruction.
  func isAtomicHelper(_ function: String) -> Bool
  func isVector(_ line: Listing.Line) -> Bool
  /// Whether a loop of one block is of the kind that vectorises.
  func isStreamingLoop(_ lines: ArraySlice<Listing.Line>) -> Bool
  /// Whether a function looks like C or C++ at -O0.
  func isUnoptimised(_ lines: [Listing.Line]) -> Bool
  /// Whether a function looks like a debug build of Rust or Swift.
  func isDebugBuild(_ lines: [Listing.Line]) -> Bool
}

extension FunctionBody {
  var patterns: (any CodePatterns)? { code.image.architecture.codePatterns }
}
