/// The index of an `Element` in its table. IDs of different tables are different types.
///
/// This and the other small types of the hot paths are marked `@inlinable`, because other modules neither inline nor
/// specialise plain `package` code.
@usableFromInline package struct ID<Element>: Hashable, Strideable, Sendable, BitwiseCopyable {
  @usableFromInline package var rawValue: UInt32

  @inlinable package init(rawValue: UInt32) { self.rawValue = rawValue }
  @inlinable package init(_ index: Int) { rawValue = UInt32(truncatingIfNeeded: index) }

  /// Refers to nothing. It takes the place of an optional, which would double the size of the hot tables.
  @inlinable package static var absent: ID { ID(rawValue: .max) }

  @inlinable package var exists: Bool { rawValue != .max }
  @inlinable package var index: Int { Int(rawValue) }

  @inlinable package static func == (left: ID, right: ID) -> Bool { left.rawValue == right.rawValue }
  @inlinable package static func < (left: ID, right: ID) -> Bool { left.rawValue < right.rawValue }

  @inlinable package func advanced(by distance: Int) -> ID { ID(index + distance) }
  @inlinable package func distance(to other: ID) -> Int { other.index - index }

  /// The same entry, after `offset` others were put before its table.
  @inlinable package func shifted(by offset: Int) -> ID { exists ? ID(index + offset) : self }
}

extension Array {
  @inlinable package subscript(id: ID<Element>) -> Element {
    get { self[id.index] }
    _modify { yield &self[id.index] }
  }

  /// Appends `element` and returns its ID.
  @inlinable package mutating func add(_ element: Element) -> ID<Element> {
    append(element)
    return ID(count - 1)
  }

  @inlinable package var ids: Range<ID<Element>> { ID(0)..<ID(count) }
}

package typealias HostID = ID<RecordedHost>
package typealias RunID = ID<Run>
package typealias ProcessID = ID<RecordedProcess>
package typealias ThreadID = ID<RecordedThread>
package typealias ImageID = ID<Image>
package typealias SeriesID = ID<Series>
package typealias FrameID = ID<Frame>
package typealias FunctionID = ID<Function>
package typealias FileID = ID<String>
package typealias StackID = ID<StackNode<Frame>>
