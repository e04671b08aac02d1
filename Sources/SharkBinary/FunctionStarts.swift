import CElfUtils
import SharkModel
import SharkSystem

/// Where the functions of a stripped image start, from its `.eh_frame`.
package struct FunctionStarts {
  package private(set) var starts: [UInt64] = []
  /// Where the last function ends.
  private var end: UInt64 = 0
  private let frames: CallFrameInformation?

  package init(_ elf: ElfFile) {
    frames = CallFrameInformation(exceptionFramesOf: elf)
    for name in [".eh_frame", ElfFile.originalFramesName] { addStarts(in: name, of: elf) }
    if starts.isEmpty { addIndexedStarts(of: elf) }
    starts.sort(byKey: { $0 })
  }

  private mutating func addStarts(in name: String, of elf: ElfFile) {
    guard let section = elf.section(named: name), let data = elf.data(of: section),
      let base = data.pointee.d_buf,
      let identity = elf_getident(elf.handle, nil)
    else { return }
    var (offset, next, entry) = (Dwarf_Off(0), Dwarf_Off(0), Dwarf_CFI_Entry())
    while dwarf_next_cfi(
      UnsafeRawPointer(identity).assumingMemoryBound(to: UInt8.self), data, true, offset, &next, &entry) == 0,
      next > offset
    {
      offset = next
      guard entry.CIE_id != UInt64.max, let field = entry.fde.start, let limit = entry.fde.end, limit - field >= 8
      else {
        continue
      }
      // Compilers write the start as 32 bits, relative to the field (DW_EH_PE_pcrel | DW_EH_PE_sdata4), for x86-64,
      // i386 and arm64 alike. `start(of:)` checks the result.
      let place = section.addresses.lowerBound &+ UInt64(UnsafeRawPointer(field) - UnsafeRawPointer(base))
      let start = place &+ UInt64(bitPattern: Int64(UnsafeRawPointer(field).loadUnaligned(as: Int32.self)))
      let length = UnsafeRawPointer(field).loadUnaligned(fromByteOffset: 4, as: UInt32.self)
      starts.append(start)
      end = max(end, start &+ UInt64(length))
    }
  }

  /// With no section headers, the search table of `.eh_frame_hdr` is still found through its segment.
  private mutating func addIndexedStarts(of elf: ElfFile) {
    // Version 1, a 32-bit count, and pairs of 32-bit offsets from the header's start.
    let usualLayout: UInt32 = 0x3B03_1B01
    guard let header = elf.programHeaders.first(where: { $0.p_type == PT_GNU_EH_FRAME })?.p_vaddr,
      var reader = elf.bytes(from: header).map(ByteReader.init), (try? reader.read(UInt32.self)) == usualLayout,
      (try? reader.skip(4)) != nil, let count = try? reader.read(UInt32.self),
      let table = try? reader.take(count, of: 8)
    else { return }
    starts = (0..<Int(count)).map {
      header &+ UInt64(bitPattern: Int64(table.loadUnaligned(fromByteOffset: 8 * $0, as: Int32.self)))
    }
  }

  /// Whether a function with call frame information starts in that stretch.
  package func hasStart(in range: ClosedRange<UInt64>) -> Bool {
    starts.last(atOrBefore: range.upperBound, by: { $0 }).map(range.contains) == true
  }

  /// From the start of the function that holds the address to the start of the next, unless that is over `limit` bytes.
  package func extent(around address: FileAddress, limit: UInt64) -> Range<UInt64>? {
    guard let start = start(of: address)?.value else { return nil }
    let next = starts[starts.partitionPoint { $0 > start }...].first ?? end
    return next > start && next - start <= limit ? start..<next : nil
  }

  /// Nil where no call frame information covers the address.
  package func start(of address: FileAddress) -> FileAddress? {
    guard let frames, frames.covers(address),
      let start = starts.last(atOrBefore: address.value, by: { $0 }).map(FileAddress.init)
    else { return nil }
    return frames.covers(start) ? start : nil
  }
}
