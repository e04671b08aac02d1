import SharkModel

extension Architecture {
  /// Nil where Shark cannot read the PLT, whose stubs then have no names.
  package var stubFormat: (any StubFormat)? {
    switch self {
    case .amd64: X8664StubFormat()
    default: nil
    }
  }
}

/// How an architecture's linkers write the stubs of the procedure linkage table (PLT).
package protocol StubFormat {
  /// The sizes in bytes that a stub can have, the smallest first. A stub starts at a multiple of its size.
  var stubSizes: [Int] { get }
  /// Whether a relocation of this type fills a slot that stubs jump through.
  func fillsSlot(relocationType: Int32) -> Bool
  /// The slot of the stub that is at `address` and begins with `code`; nil where that is no stub.
  func slot(ofStub code: ArraySlice<UInt8>, at address: UInt64) -> UInt64?
}

extension StubFormat {
  package var largestStubSize: Int { stubSizes.last ?? 1 }
}
