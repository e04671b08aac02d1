import Glibc

/// Bytes that are not what their format requires.
@usableFromInline package struct MalformedData: Error, Equatable, Sendable {
  package let reason: String

  package init(_ reason: String) { self.reason = reason }

  @usableFromInline package static let endsEarly = MalformedData("it ends too early")
}

/// A bounds-checked cursor over little-endian bytes. It does not own them, so it must not outlive them.
@usableFromInline package struct ByteReader {
  @usableFromInline var bytes: UnsafeRawBufferPointer
  @usableFromInline var position = 0

  @inlinable package init(_ bytes: UnsafeRawBufferPointer) { self.bytes = bytes }

  @inlinable package var remaining: Int { bytes.count &- position }
  @inlinable package var isAtEnd: Bool { position >= bytes.count }
  @inlinable package var rest: UnsafeRawBufferPointer { UnsafeRawBufferPointer(rebasing: bytes[position...]) }

  @inlinable package mutating func read<Value: FixedWidthInteger & BitwiseCopyable>(_: Value.Type = Value.self)
    throws(MalformedData) -> Value
  {
    guard remaining >= MemoryLayout<Value>.size else { throw .endsEarly }
    defer { position &+= MemoryLayout<Value>.size }
    return bytes.loadUnaligned(fromByteOffset: position, as: Value.self)
  }

  /// The next `count` items of `size` bytes each.
  @inlinable package mutating func take(_ count: some BinaryInteger, of size: Int = 1) throws(MalformedData)
    -> UnsafeRawBufferPointer
  {
    guard count >= 0, count <= remaining / size else { throw .endsEarly }
    let start = position
    position += Int(count) * size
    return UnsafeRawBufferPointer(rebasing: bytes[start..<position])
  }

  @inlinable package mutating func skip(_ count: Int) throws(MalformedData) { _ = try take(count) }

  /// The text up to the next zero byte, or to the end.
  package mutating func zeroTerminatedString() -> String { String(decoding: zeroTerminatedBytes(), as: UTF8.self) }

  package mutating func zeroTerminatedBytes() -> UnsafeRawBufferPointer {
    guard let start = rest.baseAddress else { return rest }
    let text = UnsafeRawBufferPointer(
      start: start, count: strnlen(start.assumingMemoryBound(to: CChar.self), remaining))
    position = min(bytes.count, position + text.count + 1)
    return text
  }

  /// An unsigned LEB128 number.
  @inlinable @inline(__always) package mutating func varint() throws(MalformedData) -> UInt64 {
    var value: UInt64 = 0
    var shift: UInt64 = 0
    while position < bytes.count && shift < 64 {
      let byte = bytes[position]
      position &+= 1
      value |= UInt64(byte & 0x7F) &<< shift
      if byte < 0x80 { return value }
      shift &+= 7
    }
    throw .endsEarly
  }

  @inlinable package mutating func signedVarint() throws(MalformedData) -> Int64 { Int64(zigzag: try varint()) }
}

extension Int64 {
  /// The zigzag code interleaves positive and negative numbers, so that small ones of either sign stay short.
  @inlinable package init(zigzag: UInt64) { self = Int64(bitPattern: zigzag >> 1) ^ -Int64(zigzag & 1) }
  @inlinable package var zigzag: UInt64 { UInt64(bitPattern: (self << 1) ^ (self >> 63)) }
}

extension [UInt8] {
  @inlinable package mutating func append(varint: UInt64) {
    var rest = varint
    while rest >= 0x80 {
      append(UInt8(truncatingIfNeeded: rest) | 0x80)
      rest >>= 7
    }
    append(UInt8(truncatingIfNeeded: rest))
  }

  /// A varint for each of `values`.
  @inlinable package mutating func append<Values: Collection>(
    varints values: Values, _ code: (Values.Element) -> UInt64
  ) {
    let packed = [UInt8](unsafeUninitializedCapacity: 10 * values.count) { buffer, length in
      var count = 0
      for value in values {
        var rest = code(value)
        while rest >= 0x80 {
          buffer[count] = UInt8(truncatingIfNeeded: rest) | 0x80
          rest >>= 7
          count &+= 1
        }
        buffer[count] = UInt8(truncatingIfNeeded: rest)
        count &+= 1
      }
      length = count
    }
    if capacity == 0 { self = packed } else { self += packed }
  }

  @inlinable package mutating func append(littleEndian value: some FixedWidthInteger) {
    Swift.withUnsafeBytes(of: value.littleEndian) { append(contentsOf: $0) }
  }

  /// Runs `body` on a reader of these bytes.
  @inlinable package func reading<Result, Thrown: Error>(_ body: (ByteReader) throws(Thrown) -> Result) throws(Thrown)
    -> Result
  {
    try withUnsafeBufferPointer { buffer throws(Thrown) in try body(ByteReader(UnsafeRawBufferPointer(buffer))) }
  }
}
