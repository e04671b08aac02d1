import CTraceEvent
import SharkSystem

/// A tracepoint of the running kernel, with the layout of its records as libtraceevent reads it.
package struct Tracepoint: Sendable {
  package struct Field: Sendable {
    fileprivate let offset: Int
    fileprivate let size: Int
    /// Its 32 bits say where in the record the value is: the offset in the low half, and the length in the high.
    fileprivate let isDynamic: Bool

    /// The signed number in the field, or one of its 64-bit elements. Zero where the record is too short.
    func number(in record: UnsafeRawBufferPointer, element: Int = 0) -> Int64 {
      let (start, width) = (offset + 8 * element, min(size, 8))
      guard start + width <= record.count else { return 0 }
      switch width {
      case 8: return record.loadUnaligned(fromByteOffset: start, as: Int64.self)
      case 4: return Int64(record.loadUnaligned(fromByteOffset: start, as: Int32.self))
      default: return Int64(record[start])
      }
    }

    func text(in record: UnsafeRawBufferPointer) -> String {
      let place = Int(number(in: record) & 0xFFFF_FFFF)
      let bytes = record.dropFirst(isDynamic ? place & 0xFFFF : offset).prefix(isDynamic ? place >> 16 : size)
      return String(decoding: UnsafeRawBufferPointer(rebasing: bytes.prefix { $0 != 0 }), as: UTF8.self)
    }
  }

  /// With its group, such as `sched/sched_waking`.
  let name: String
  package let identifier: UInt64
  /// In the order in which they were asked for.
  let fields: [Field]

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
    fields = names.compactMap { tep_find_any_field(event, $0)?.pointee }.map {
      Field(offset: Int($0.offset), size: Int($0.size), isDynamic: $0.flags & UInt(TEP_FIELD_IS_DYNAMIC.rawValue) != 0)
    }
    guard fields.count == names.count else { return nil }
  }
}
