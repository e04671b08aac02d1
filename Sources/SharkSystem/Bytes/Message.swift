import SharkModel

/// Writes numbered fields in the Protocol Buffers wire format. A nil or empty value writes nothing.
@usableFromInline package struct MessageWriter {
  package private(set) var bytes: [UInt8] = []

  package init() {}

  @inlinable package mutating func put(_ field: Int, unsigned value: (some BinaryInteger)?) {
    if let value { put(field, varint: UInt64(truncatingIfNeeded: value)) }
  }

  @usableFromInline mutating func put(_ field: Int, varint: UInt64) {
    bytes.append(varint: UInt64(field << 3))
    bytes.append(varint: varint)
  }

  package mutating func put(_ field: Int, signed value: Int64?) { put(field, unsigned: value?.zigzag) }

  @usableFromInline package mutating func put(_ field: Int, bytes value: [UInt8]) {
    if !value.isEmpty { putItem(field, value) }
  }

  package mutating func put(_ field: Int, text value: String) {
    if !value.isEmpty { putItem(field, value.utf8) }
  }

  /// One item of a repeated field, written even where it is empty.
  package mutating func putItem(_ field: Int, _ value: some Collection<UInt8>) {
    bytes.append(varint: UInt64(field << 3 | 2))
    bytes.append(varint: UInt64(value.count))
    bytes.append(contentsOf: value)
  }

  package mutating func putMessage(_ field: Int, _ fill: (inout MessageWriter) -> Void) {
    var inner = MessageWriter()
    fill(&inner)
    putItem(field, inner.bytes)
  }

  /// A packed list of varints.
  @inlinable package mutating func putPacked<Values: Collection>(
    _ field: Int, _ values: Values, _ code: (Values.Element) -> UInt64
  ) {
    var packed: [UInt8] = []
    packed.append(varints: values, code)
    put(field, bytes: packed)
  }
}

/// One field of a message: a number, or a run of bytes.
package struct MessageField {
  package let number: Int
  package let unsigned: UInt64
  package let contents: ByteReader

  package var signed: Int64 { Int64(zigzag: unsigned) }
  package var text: String { String(decoding: contents.rest, as: UTF8.self) }

  package func integer<Value: FixedWidthInteger>() throws(MalformedData) -> Value {
    guard let value = Value(exactly: unsigned) else { throw MalformedData("a number is out of range") }
    return value
  }
}

extension ByteReader {
  /// The next field of a message in the Protocol Buffers wire format; nil at its end.
  package mutating func field() throws(MalformedData) -> MessageField? {
    if isAtEnd { return nil }
    let tag = try varint()
    var (value, contents): (UInt64, UnsafeRawBufferPointer) = (0, UnsafeRawBufferPointer(start: nil, count: 0))
    switch tag & 7 {
    case 0: value = try varint()
    case 1: value = try read()
    case 2: contents = try take(try varint())
    case 5: value = UInt64(try read(UInt32.self))
    default: throw MalformedData("a field has an unknown type")
    }
    return MessageField(number: Int(tag >> 3), unsigned: value, contents: ByteReader(contents))
  }

  /// Visits each field of a message.
  package func forEachField(_ visit: (MessageField) throws(MalformedData) -> Void) throws(MalformedData) {
    var reader = self
    while let field = try reader.field() { try visit(field) }
  }
}
