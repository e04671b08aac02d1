import CTraceEvent
import SharkSystem

/// A tracepoint of the running kernel, with the layout of its records as libtraceevent reads it.
package struct Tracepoint: Sendable {
  package struct Field: Sendable {
    fileprivate let offset: Int
    fileprivate let size: Int
    /// Its 32 bits say where in the record the value is: the offset in the low half, and the length in the high.
    fileprivate let isDynamic: Bool
    fileprivate let isSigned: Bool
    package let name: String
    package let isText: Bool
    /// Whether it is one integer, and no pointer.
    package let isNumber: Bool

    fileprivate init(_ field: tep_format_field) {
      func has(_ flag: tep_format_flags) -> Bool { field.flags & UInt(flag.rawValue) != 0 }
      offset = Int(field.offset)
      size = Int(field.size)
      isDynamic = has(TEP_FIELD_IS_DYNAMIC)
      isSigned = has(TEP_FIELD_IS_SIGNED)
      name = String(cString: field.name)
      isText = has(TEP_FIELD_IS_STRING) && !has(TEP_FIELD_IS_RELATIVE) && String(cString: field.type).contains("char")
      isNumber = !has(TEP_FIELD_IS_ARRAY) && !has(TEP_FIELD_IS_POINTER) && !isDynamic && [1, 2, 4, 8].contains(size)
    }

    /// The number as its type has it.
    package func value(in record: UnsafeRawBufferPointer) -> Int64 {
      let word = record.dropFirst(offset).prefix(min(size, 8)).reversed().reduce(Int64(0)) { $0 << 8 | Int64($1) }
      return ProbeSyntax.Operand(fetch: "", size: isSigned ? -size : size).value(in: word)
    }

    /// The signed number in the field, or one of its 64-bit elements. Zero where the record is too short.
    package func number(in record: UnsafeRawBufferPointer, element: Int = 0) -> Int64 {
      let (start, width) = (offset + 8 * element, min(size, 8))
      guard start + width <= record.count else { return 0 }
      switch width {
      case 8: return record.loadUnaligned(fromByteOffset: start, as: Int64.self)
      case 4: return Int64(record.loadUnaligned(fromByteOffset: start, as: Int32.self))
      default: return Int64(record[start])
      }
    }

    package func text(in record: UnsafeRawBufferPointer) -> String {
      let place = Int(number(in: record) & 0xFFFF_FFFF)
      let bytes = record.dropFirst(isDynamic ? place & 0xFFFF : offset).prefix(isDynamic ? place >> 16 : size)
      return String(decoding: UnsafeRawBufferPointer(rebasing: bytes.prefix { $0 != 0 }), as: UTF8.self)
    }
  }

  /// With its group, such as `sched/sched_waking`.
  let name: String
  package let identifier: UInt64
  /// In the order in which they were asked for.
  package let fields: [Field]
  /// Its own numbers and texts, without those that every tracepoint or system call has.
  package let usableFields: [Field]

  /// Nil where the kernel lacks the tracepoint, or one of the fields.
  package init?(_ name: String, fields names: [String] = [], in files: TraceFileSystem) {
    guard let format = files.format(of: name), let parser = tep_alloc() else { return nil }
    defer { tep_free(parser) }
    tep_set_loglevel(TEP_LOG_NONE)
    var event: UnsafeMutablePointer<tep_event>?
    // A print format that the library cannot parse is no obstacle: the event still comes with its fields.
    _ = tep_parse_format(parser, &event, format.map(CChar.init(bitPattern:)), UInt(format.count), "shark")
    guard let event else { return nil }
    self.name = name
    identifier = UInt64(event.pointee.id)
    fields = names.compactMap { tep_find_any_field(event, $0)?.pointee }.map(Field.init)
    let first = event.pointee.format.fields
    let own = first.map { sequence(first: $0, next: \.pointee.next).map { Field($0.pointee) } } ?? []
    usableFields = own.filter { ($0.isNumber || $0.isText) && !$0.name.hasPrefix("__") }
    guard fields.count == names.count else { return nil }
  }
}
