/// A table that holds each value once.
@usableFromInline package struct Interner<Value: Hashable> {
  @usableFromInline var storage: [Value] = []
  @usableFromInline var known: [Value: ID<Value>] = [:]

  @inlinable package init() {}

  @inlinable package var values: [Value] { storage }

  @inlinable package subscript(value: Value) -> ID<Value>? { known[value] }

  @inlinable package mutating func reserveCapacity(_ count: Int) {
    storage.reserveCapacity(count)
    known.reserveCapacity(count)
  }

  @inlinable package mutating func intern(_ value: Value) -> ID<Value> {
    let next = ID<Value>(storage.count)
    let id = Self.read(&known[value, default: next])
    if id == next { storage.append(value) }
    return id
  }

  /// Passing the entry `inout` finds or inserts it with one hash.
  @inlinable static func read(_ entry: inout ID<Value>) -> ID<Value> { entry }
}

extension Interner: Sendable where Value: Sendable {}
