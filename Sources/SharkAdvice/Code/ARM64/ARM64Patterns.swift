import SharkCode
import SharkModel

struct ARM64Patterns: CodePatterns {
  /// A function with fewer instructions looks the same however it was built.
  private static let shortestUnoptimised = 7
  private static let shortestDebugBuild = 12
  private static let atomics = [
    "ldadd", "ldclr", "ldeor", "ldset", "ldsm", "ldum", "swp", "cas", "ldx", "ldax", "stx", "stlx",
  ]

  func isIntegerDivision(_ line: Listing.Line) -> Bool { line.mnemonic == "sdiv" || line.mnemonic == "udiv" }
  func isFloatDivision(_ line: Listing.Line) -> Bool { line.mnemonic == "fdiv" }

  func isAtomic(_ line: Listing.Line) -> Bool {
    Self.atomics.contains { line.mnemonic.utf8.starts(with: $0.utf8) } || line.text == "dmb ish"
  }

  /// Compilers call these by default, and they choose their instructions by the CPU.
  func isAtomicHelper(_ function: String) -> Bool {
    function.hasPrefix("__aarch64_") && Self.atomics.contains(where: function.trimmingPrefix("__aarch64_").hasPrefix)
  }

  func isVector(_ line: Listing.Line) -> Bool {
    line.operands.has("[") && (line.operands.hasPrefix("q") || line.operands.hasPrefix("{"))
  }

  func isStreamingLoop(_ lines: ArraySlice<Listing.Line>) -> Bool {
    StreamingLoop.isOne(lines, read: ARM64StreamingLoop.steps)
  }

  /// Without optimisation, every variable lives in the frame, and is loaded from there just after it was stored.
  func isUnoptimised(_ lines: [Listing.Line]) -> Bool {
    let places = lines.map(Self.placeInFrame)
    guard lines.count >= Self.shortestUnoptimised, places.count(where: { $0 != nil }) * 4 >= lines.count,
      !lines.contains(where: { $0.mnemonic == "stp" && $0.operands.has("x20, ") })
    else { return false }
    var stored: Set<Substring> = []
    var reloaded: Set<Substring> = []
    for (line, place) in zip(lines, places) {
      if line.flow == .call { stored = [] }
      guard let place else { continue }
      if line.mnemonic.hasPrefix("st") {
        stored.insert(place)
      } else if stored.contains(place) {
        reloaded.insert(place)
      }
    }
    // One alone may be volatile.
    return reloaded.count >= 2
  }

  func isDebugBuild(_ lines: [Listing.Line]) -> Bool { lines.count >= Self.shortestDebugBuild && isUnoptimised(lines) }

  /// Of a load or a store of one register.
  private static func placeInFrame(_ line: Listing.Line) -> Substring? {
    let place = line.operands.drop { $0 != "[" }
    return (place.hasPrefix("[sp") || place.hasPrefix("[x29")) && !line.mnemonic.hasSuffix("p") ? place : nil
  }
}
