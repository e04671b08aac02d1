/// An address in a running process, which differs from run to run.
@usableFromInline package struct RuntimeAddress: Hashable, Comparable, Sendable {
  @usableFromInline package var value: UInt64

  @inlinable package init(_ value: UInt64) { self.value = value }
  @inlinable package static func == (left: Self, right: Self) -> Bool { left.value == right.value }
  @inlinable package static func < (left: Self, right: Self) -> Bool { left.value < right.value }
}

/// An address as an ELF file states it, the same wherever the file is loaded.
@usableFromInline package struct FileAddress: Hashable, Comparable, Sendable {
  @usableFromInline package var value: UInt64

  @inlinable package init(_ value: UInt64) { self.value = value }
  @inlinable package static func == (left: Self, right: Self) -> Bool { left.value == right.value }
  @inlinable package static func < (left: Self, right: Self) -> Bool { left.value < right.value }
}
