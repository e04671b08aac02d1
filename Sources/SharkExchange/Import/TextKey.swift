/// Some text as it is written. It points into the whole, which must outlive the table that holds it.
struct TextKey: Hashable {
  let bytes: UnsafeRawBufferPointer

  init(_ text: Slice<UnsafeRawBufferPointer>) { bytes = UnsafeRawBufferPointer(rebasing: text) }

  static func == (left: TextKey, right: TextKey) -> Bool { left.bytes.elementsEqual(right.bytes) }
  func hash(into hasher: inout Hasher) { hasher.combine(bytes: bytes) }
}
