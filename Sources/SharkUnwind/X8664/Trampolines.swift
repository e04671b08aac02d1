import SharkModel

/// A stretch of JIT memory filled with copies of the stub that Python calls each function through under `-X perf`.
/// The stub has no call frame information, so its rule comes from its known shape.
package struct Trampolines: Sendable {
  private struct Stub {
    let code: [UInt8]
    /// The offsets at which it has one word on the stack, below its return address.
    let withWord: Range<UInt64>
    let wordIsFramePointer: Bool
  }

  private let stub: Stub
  private let start: RuntimeAddress
  private let stride: UInt64
  /// Where the stub's own instructions start, after any `endbr64`.
  private let lead: UInt64

  private static let stubs = [
    // sub $8, %rsp; call *%rcx; add $8, %rsp; ret
    Stub(
      code: [0x48, 0x83, 0xEC, 0x08, 0xFF, 0xD1, 0x48, 0x83, 0xC4, 0x08, 0xC3], withWord: 4..<10,
      wordIsFramePointer: false),
    // push %rbp; mov %rsp, %rbp; call *%rcx; pop %rbp; ret
    Stub(code: [0x55, 0x48, 0x89, 0xE5, 0xFF, 0xD1, 0x5D, 0xC3], withWord: 1..<7, wordIsFramePointer: true),
  ]
  private static let longestLead = 4
  /// Enough bytes to hold two stubs.
  package static let probeSize = 96

  /// Nil unless `code`, the first bytes at `start`, repeats a stub.
  package init?(code: [UInt8], at start: RuntimeAddress) {
    func places(of stub: Stub) -> [Int] { code.indices.filter { code[$0...].starts(with: stub.code) } }
    let found = Self.stubs.lazy.map { ($0, places(of: $0)) }.first { $1.count >= 2 && $1[0] <= Self.longestLead }
    guard let (stub, places) = found else { return nil }
    self.stub = stub
    self.start = start
    stride = UInt64(places[1] - places[0])
    lead = UInt64(places[0])
  }

  package func rule(at address: RuntimeAddress) -> UnwindRule {
    let hasWord = stub.withWord.contains((address.value &- start.value) % stride &- lead)
    var rule = SimpleRule(base: .stackPointer, offset: hasWord ? 16 : 8)
    if hasWord && stub.wordIsFramePointer { _ = rule.save(.framePointer, at: -16) }
    return .simple(rule)
  }
}
