import CLinux
import Glibc

/// A small file of `/proc` that is read again and again. Opening it costs more than reading it, so it stays open, which
/// also binds it to its thread whatever becomes of the ID.
package final class ProcFile {
  private let path: String
  private var file: FileDescriptor?

  private static let largestSize = 16 << 10
  /// Past this descriptor, a file is opened for each reading, so that some are left for the rest of Shark.
  private static let lastKeptDescriptor = Machine.limit(of: .openFiles) / 2

  package init(_ path: String) { self.path = path }

  /// Nil where it cannot be read, as once its thread has ended.
  package func read<Result>(_ parse: (ProcText) -> Result?) -> Result? {
    guard let opened = file ?? (try? FileDescriptor(path: path)) else { return nil }
    if opened.number < Self.lastKeptDescriptor { file = opened }
    return withUnsafeTemporaryAllocation(byteCount: Self.largestSize, alignment: 1) { buffer in
      let count = withExtendedLifetime(opened) { pread(opened.number, buffer.baseAddress, buffer.count, 0) }
      return count > 0 ? parse(ProcText(UnsafeRawBufferPointer(rebasing: buffer[..<count]))) : nil
    }
  }
}

/// A place in such a file's text. It makes no strings, since a sampler reads thousands of these a second.
package struct ProcText {
  private let bytes: UnsafeRawBufferPointer
  private var position = 0

  package init(_ bytes: UnsafeRawBufferPointer) { self.bytes = bytes }

  /// Moves past the next `key`, and returns whether there was one.
  package mutating func find(_ key: StaticString) -> Bool {
    guard let start = bytes.baseAddress,
      let found = shark_find_bytes(start + position, bytes.count - position, key.utf8Start, key.utf8CodeUnitCount)
    else { return false }
    position = found - start + key.utf8CodeUnitCount
    return true
  }

  /// The name in a `stat` file, which may hold any byte, and so ends at the last bracket.
  mutating func bracketedName() -> [UInt8]? {
    guard let open = bytes.firstIndex(of: UInt8(ascii: "(")), let close = bytes.lastIndex(of: UInt8(ascii: ")")),
      open < close
    else { return nil }
    position = close + 1
    return Array(bytes[(open + 1)..<close])
  }

  /// The next stretch without blanks; empty at the end.
  mutating func word() -> Slice<UnsafeRawBufferPointer> {
    while position < bytes.count && bytes[position] <= UInt8(ascii: " ") { position += 1 }
    let start = position
    while position < bytes.count && bytes[position] > UInt8(ascii: " ") { position += 1 }
    return bytes[start..<position]
  }

  package mutating func skip(words count: Int) { for _ in 0..<count { _ = word() } }

  /// The digits of the next word. Without its point, a time in milliseconds with six decimals is in nanoseconds.
  package mutating func number(radix: UInt64 = 10) -> UInt64 {
    word().reduce(0) { value, byte in
      switch byte {
      case UInt8(ascii: "0")...UInt8(ascii: "9"): value &* radix &+ UInt64(byte - UInt8(ascii: "0"))
      case UInt8(ascii: "a")...UInt8(ascii: "f"): value &* radix &+ UInt64(byte - UInt8(ascii: "a") + 10)
      default: value
      }
    }
  }

  package mutating func integer<Value: FixedWidthInteger>() -> Value { Value(clamping: number()) }
}
