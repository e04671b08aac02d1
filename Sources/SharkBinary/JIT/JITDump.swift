import SharkModel
import SharkSystem

/// A `jit-PID.dump` file: each piece of code with its time, name, bytes and lines. The format is that of the kernel's
/// `tools/perf/Documentation/jitdump-specification.txt`.
package final class JITDump: JITList {
  private struct Header {
    let architecture: Architecture
    let hasTimes: Bool
    let isFromV8: Bool
  }

  private enum Record: UInt32 {
    case load = 0
    case move = 1
    case lines = 2
  }

  package let name: String
  package private(set) var refusal: String?
  private var file: GrowingFile
  private let isOnOurClock: Bool
  private var header: Header?
  private var offset = 0
  private var recordCount = 0
  private var nameBytes = 0
  /// Records of lines by the address of their code, whose own record is still to come.
  private var waitingLines: [UInt64: Range<Int>] = [:]

  private static let magic: UInt32 = 0x4A69_5444
  private static let versions: ClosedRange<UInt32> = 1...2
  private static let headerSize = 40
  private static let recordHeaderSize = 16
  /// The fields of a load, before its name.
  private static let loadSize = 40
  /// What V8 puts into the header's padding.
  private static let v8Mark: UInt32 = 0xDEAD_BEEF
  /// The flag that says that times count the CPU's cycles.
  private static let countsCycles: UInt64 = 1
  /// By ELF's `e_machine`.
  private static let architectures: [UInt32: Architecture] = [3: .i386, 62: .amd64, 183: .arm64]
  /// A load may come with its lines and its unwind rules.
  private static let mostRecords = 3 * Limits.jitPieces
  private static let mostWaitingLines = 4096

  /// `isOnOurClock` says that the samples' times are those of the process's `CLOCK_MONOTONIC`.
  package init(_ file: FileDescriptor, name: String, isOnOurClock: Bool) {
    self.file = GrowingFile(file)
    self.name = name
    self.isOnOurClock = isOnOurClock
  }

  /// A runtime announces its dump by mapping it as executable.
  package static func isAnnounced(by region: MappedRegion) -> Bool {
    region.path.withoutDeletedMark.hasSuffix(".dump") && region.path.baseName.hasPrefix("jit-")
  }

  package func look() {
    if refusal == nil, let fault = file.look() { refuse(fault) }
  }

  package func next() -> JITEntry? {
    do {
      if header == nil && refusal == nil { try readHeader() }
      while header != nil && refusal == nil, let (kind, payload, time) = try nextRecord() {
        guard let kind, let change = try read(kind, payload) else { continue }
        let isTimed = header?.hasTimes == true && time < Nanoseconds.never.count
        return JITEntry(change, at: isTimed ? Nanoseconds(Int64(time)) : nil)
      }
    } catch {
      refuse(error == .endsEarly ? "is damaged before byte \(offset.grouped)" : error.reason)
    }
    return nil
  }

  /// Its bytes and lines. Nil where the code is not of this dump, or is too large.
  package func machineCode(of code: JITCode) -> MachineCode? {
    guard let header, let stored = code.stored, let offset = stored.bytesOffset,
      code.range.byteCount <= Limits.functionBytes,
      let bytes = try? file.file.read(upTo: Int(code.range.byteCount), at: offset),
      bytes.count == code.range.byteCount
    else { return nil }
    var image = Image(path: Library.jit.name, kind: .jit)
    image.architecture = header.architecture
    var result = MachineCode(image: image, start: FileAddress(code.range.lowerBound.value), bytes: bytes)
    let record = stored.lines.flatMap { try? file.file.read(upTo: $0.count, at: $0.lowerBound) } ?? []
    let table = JITLineTable(of: code, firstAt: stored.firstAddress, isFromV8: header.isFromV8)
    result.places = record.reading(table.places)
    return result
  }

  private func readHeader() throws(MalformedData) {
    let bytes = Array(file.bytes(at: 0, count: Self.headerSize))
    guard bytes.count == Self.headerSize else { return }
    try bytes.reading { start throws(MalformedData) in
      var fields = start
      let magic = try fields.read(UInt32.self)
      guard magic == Self.magic else {
        throw MalformedData(magic == Self.magic.byteSwapped ? "is of a big-endian machine" : "is not a jitdump")
      }
      let version = try fields.read(UInt32.self)
      guard Self.versions.contains(version) else { throw MalformedData("has the unknown version \(version)") }
      let size = try fields.read(UInt32.self)
      guard size >= Self.headerSize else { throw MalformedData("has a damaged header") }
      let machine = try fields.read(UInt32.self)
      let padding = try fields.read(UInt32.self)
      // The process's ID, and the time of the start.
      try fields.skip(4 + 8)
      let flags = try fields.read(UInt64.self)
      header = Header(
        architecture: Self.architectures[machine] ?? .unknown,
        hasTimes: isOnOurClock && flags & Self.countsCycles == 0, isFromV8: padding == Self.v8Mark)
      offset = Int(size)
    }
  }

  /// Nil where no whole record is left. The kind is nil for a record that Shark has no use for.
  private func nextRecord() throws(MalformedData) -> (kind: Record?, payload: Range<Int>, time: UInt64)? {
    let bytes = Array(file.bytes(at: offset, count: Self.recordHeaderSize))
    guard bytes.count == Self.recordHeaderSize else { return nil }
    return try bytes.reading { start throws(MalformedData) in
      var fields = start
      let kind = Record(rawValue: try fields.read())
      let size = Int(try fields.read(UInt32.self))
      guard size >= Self.recordHeaderSize else { throw MalformedData("is damaged after byte \(offset.grouped)") }
      guard offset + size <= file.size else { return nil }
      guard recordCount < Self.mostRecords, nameBytes < Limits.jitNameBytes else { throw MalformedData("is too large") }
      let payload = offset + Self.recordHeaderSize..<offset + size
      offset += size
      recordCount += 1
      return (kind, payload, try fields.read(UInt64.self))
    }
  }

  private func read(_ kind: Record, _ payload: Range<Int>) throws(MalformedData) -> JITEntry.Change? {
    let wanted = kind == .lines ? Self.loadSize : Self.loadSize + Limits.nameBytes
    let bytes = Array(file.bytes(at: payload.lowerBound, count: min(payload.count, wanted)))
    return try bytes.reading { start throws(MalformedData) in
      var fields = start
      if kind == .lines {
        if waitingLines.count >= Self.mostWaitingLines { waitingLines = [:] }
        waitingLines[try fields.read(UInt64.self)] = payload.count <= Limits.functionBytes ? payload : nil
        return nil
      }
      // The IDs of the process and the thread, and an address that is the same as the code's.
      try fields.skip(4 + 4 + 8)
      return kind == .load ? try load(&fields, in: payload) : try move(&fields)
    }
  }

  private func load(_ fields: inout ByteReader, in payload: Range<Int>) throws(MalformedData) -> JITEntry.Change? {
    let start = try fields.read(UInt64.self)
    let size = try fields.read(UInt64.self)
    let index = try fields.read(UInt64.self)
    let name = fields.zeroTerminatedBytes()
    let lines = waitingLines.removeValue(forKey: start)
    nameBytes += name.count
    guard let range = Range(start: start, size: size) else { return nil }
    let bytesOffset = payload.lowerBound + Self.loadSize + name.count + 1
    // A runtime may leave the bytes out. After a name that was cut at the limit, their place is not known.
    let hasBytes = name.count < Limits.nameBytes && payload.upperBound - bytesOffset >= size
    let stored = JITCode.Stored(
      index: index, bytesOffset: hasBytes ? bytesOffset : nil, lines: lines, firstAddress: range.lowerBound)
    return .load(JITCode(name: String(decoding: name, as: UTF8.self), range: range, stored: stored))
  }

  private func move(_ fields: inout ByteReader) throws(MalformedData) -> JITEntry.Change? {
    let old = try fields.read(UInt64.self)
    let new = try fields.read(UInt64.self)
    let size = try fields.read(UInt64.self)
    let index = try fields.read(UInt64.self)
    return Range(start: new, size: size).map { .move(index: index, from: RuntimeAddress(old), to: $0) }
  }

  private func refuse(_ fault: String) {
    refusal = "\(name) \(fault), so \(recordCount == 0 ? "it" : "the rest of it") was not used to name JIT code."
  }
}
