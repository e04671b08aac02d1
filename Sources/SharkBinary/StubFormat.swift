import SharkModel

extension Architecture {
  /// Nil where Shark cannot read the PLT, whose stubs then have no names.
  package var stubFormat: (any StubFormat)? {
    switch self {
    case .amd64: X8664StubFormat()
    case .arm64: ARM64StubFormat()
    default: nil
    }
  }
}

/// How an architecture's linkers write the stubs of the procedure linkage table (PLT).
package protocol StubFormat {
  /// Where the stub that holds `offset` may be in its section, the shortest first.
  func extents(ofStubAt offset: Int, in section: UnsafeRawBufferPointer) -> [Range<Int>]
  /// Whether a relocation of this type fills a slot that stubs jump through.
  func fillsSlot(relocationType: Int32) -> Bool
  /// The slot of the stub that is at `address` and begins with `code`; nil where that is no stub.
  func slot(ofStub code: ArraySlice<UInt8>, at address: UInt64) -> UInt64?
}
