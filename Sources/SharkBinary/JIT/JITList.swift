import SharkModel
import SharkSystem

/// A piece of generated code, as its runtime has listed it.
package final class JITCode: Sendable {
  /// Where a jitdump has the rest of it.
  struct Stored: Sendable {
    /// The number by which a move refers to it.
    let index: UInt64
    let bytesOffset: Int?
    /// The payload of its `JIT_CODE_DEBUG_INFO` record.
    let lines: Range<Int>?
    /// Where it was first loaded. The addresses of its lines stay as they were when it moves.
    let firstAddress: RuntimeAddress
  }

  package let name: String
  package let range: Range<RuntimeAddress>
  let stored: Stored?

  package convenience init(name: String, range: Range<RuntimeAddress>) {
    self.init(name: name, range: range, stored: nil)
  }

  init(name: String, range: Range<RuntimeAddress>, stored: Stored?) {
    self.name = name
    self.range = range
    self.stored = stored
  }

  /// Nil where this is not the code with that index.
  package func moved(to range: Range<RuntimeAddress>, ifIndexIs index: UInt64) -> JITCode? {
    guard stored?.index == index, range.byteCount == self.range.byteCount else { return nil }
    return JITCode(name: name, range: range, stored: stored)
  }
}

/// One line of a perf map, or one record of a jitdump.
package struct JITEntry {
  package enum Change {
    case load(JITCode)
    case move(index: UInt64, from: RuntimeAddress, to: Range<RuntimeAddress>)
  }

  package let change: Change
  /// Nil where the list has no times.
  package let time: Nanoseconds?

  package init(_ change: Change, at time: Nanoseconds?) {
    self.change = change
    self.time = time
  }
}

/// A file to which a runtime keeps appending the code that it makes.
package protocol JITList: AnyObject {
  /// Finds how much has been written by now. `next` reads no further than that.
  func look()
  func next() -> JITEntry?
  /// Why the file, or the rest of it, is not used.
  var refusal: String? { get }
}

extension Range<RuntimeAddress> {
  /// Nil for a range that is empty, or goes past the last address.
  init?(start: UInt64, size: UInt64) {
    guard start &+ size > start else { return nil }
    self = RuntimeAddress(start)..<RuntimeAddress(start + size)
  }

  var byteCount: UInt64 { upperBound.value - lowerBound.value }
}
