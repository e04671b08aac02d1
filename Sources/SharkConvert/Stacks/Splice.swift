import SharkModel

/// A frame that a runtime has named, such as a line of a Java method.
package final class NamedFrame {
  package let location: SourceLocation
  /// Its ID in the segment with this number.
  var id = (segment: -1, frame: FrameID.absent)

  package init(_ location: SourceLocation) { self.location = location }

  package convenience init(marker name: String) { self.init(SourceLocation(Function(name: name, kind: .marker))) }
}

/// A sample's native frames, with a runtime's own frames put among them.
package struct Splice {
  enum Step {
    case native(RuntimeAddress)
    case named(NamedFrame)
  }

  /// Whether the outermost frame is where the thread starts.
  package var isWhole = true
  package var causeOfCut = Frame.Cause.unknown
  /// From the leaf.
  private var native: [RuntimeAddress] = []
  /// By how many native frames they have below them; each list from its root.
  private var insertions: [Int: [NamedFrame]] = [:]
  let space: AddressSpace

  /// With no native frames.
  package init() { space = AddressSpace() }

  package init(native: [RuntimeAddress], isWhole: Bool, in space: AddressSpace) {
    self.native = native
    self.isWhole = isWhole
    self.space = space
  }

  package var nativeCount: Int { native.count }

  /// Drops the native frames from the first in generated code up, which a runtime walks itself. Returns whether there
  /// were any.
  package mutating func dropGeneratedCode() -> Bool {
    guard let first = native.firstIndex(where: space.isGenerated) else { return false }
    native.removeSubrange(first...)
    isWhole = false
    return true
  }

  /// Puts `frames`, from their root, above the innermost `count` native frames, and below any that were put there before.
  package mutating func insert(_ frames: [NamedFrame], above count: Int) {
    insertions[min(count, native.count), default: []] += frames
  }

  /// Visits all frames from the root.
  func forEachStep(_ visit: (Step) -> Void) {
    for below in (0...native.count).reversed() {
      for frame in insertions[below] ?? [] { visit(.named(frame)) }
      if below > 0 { visit(.native(native[below - 1])) }
    }
  }
}
