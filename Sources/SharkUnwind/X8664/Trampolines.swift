import SharkModel

/// A stretch of JIT memory filled with copies of the stub that Python 3.12 calls each function through under `-X perf`.
/// The stub keeps no frame pointer and has no call frame information, so its rule comes from its known shape.
package struct Trampolines: Sendable {
  private let start: RuntimeAddress
  private let stride: UInt64
  /// Where the stub's own instructions start, after any `endbr64`.
  private let lead: UInt64

  /// sub $8, %rsp; call *%rcx; add $8, %rsp; ret
  private static let stub: [UInt8] = [0x48, 0x83, 0xEC, 0x08, 0xFF, 0xD1, 0x48, 0x83, 0xC4, 0x08, 0xC3]
  /// Enough bytes to hold two stubs.
  package static let probeSize = 96

  /// Nil unless `code`, the first bytes at `start`, repeats the stub.
  package init?(code: [UInt8], at start: RuntimeAddress) {
    let places = code.indices.filter { code[$0...].starts(with: Self.stub) }
    guard places.count >= 2, places[0] <= 4 else { return nil }
    self.start = start
    stride = UInt64(places[1] - places[0])
    lead = UInt64(places[0])
  }

  package func rule(at address: RuntimeAddress) -> UnwindRule {
    let hasRoom = (lead + 4..<lead + 10).contains((address.value &- start.value) % stride)
    return .simple(SimpleRule(base: .stackPointer, offset: hasRoom ? 16 : 8))
  }
}
