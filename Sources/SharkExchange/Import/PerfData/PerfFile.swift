import SharkModel
import SharkPerf
import SharkSystem

/// What a `perf.data` file says beside its records: in its header and sections, or in pipe mode in records of its own.
/// The layout is that of `tools/perf/Documentation/perf.data-file-format.txt`.
struct PerfFile {
  private(set) var events: [StoredEvent] = []
  private(set) var eventOfID: [UInt64: Int] = [:]
  private(set) var host = RecordedHost()
  private(set) var command: [String] = []
  private(set) var buildIDs: [String: [UInt8]] = [:]
  /// Where the records are. It is nil in pipe mode.
  private(set) var data: Range<Int>?
  private(set) var damage: String?
  /// For a clock's time, the time since 1970.
  private(set) var clockOffset: Int64?

  static func isOne(_ start: [UInt8]) -> Bool {
    ["PERFILE2", "2ELIFREP", "PERFFILE"].contains { start.starts(with: $0.utf8) }
  }

  init() {}

  /// Reads the header of a file that is not in pipe mode.
  init(_ file: FileDescriptor) throws(MalformedData) {
    func bytes(at offset: UInt64, count: UInt64) throws(MalformedData) -> [UInt8] {
      guard offset < 1 << 60, count <= 64 << 20, let found = try? file.read(upTo: Int(count), at: Int(offset)),
        found.count == count
      else { throw .endsEarly }
      return found
    }
    func words(at offset: UInt64, count: UInt64) throws(MalformedData) -> [UInt64] {
      Self.words(in: try bytes(at: offset, count: count))
    }
    // After the magic: the sizes of the header and of an event's entry, three sections, and the bits of the features.
    let header = try words(at: 0, count: 72)
    let (entrySize, start, size) = (header[2], header[5], header[6])
    guard (80...4096).contains(entrySize), header[4] / entrySize <= 4096, start < 1 << 60, size < 1 << 60 else {
      throw MalformedData("its header is impossible")
    }
    for index in 0..<header[4] / entrySize {
      let entry = try bytes(at: header[3] &+ index * entrySize, count: entrySize)
      let place = Self.words(in: Array(entry.suffix(16)))
      add(Array(entry.dropLast(16)), ids: try words(at: place[0], count: place[1]))
    }
    // perf writes the size when it finishes.
    data = Int(start)..<(size == 0 ? .max : Int(start + size))
    guard size > 0 else {
      damage = "is unfinished: perf was killed, or is still recording"
      return
    }
    let bits = header[1] >= 104 ? try words(at: 72, count: 32) : [0, 0, 0, 0]
    for (index, feature) in (0..<256).filter({ bits[$0 / 64] >> UInt64($0 % 64) & 1 != 0 }).enumerated() {
      guard let place = try? words(at: start + size + 16 * UInt64(index), count: 16),
        place[0] &+ place[1] <= (try? file.status().size) ?? 0
      else {
        damage = "is cut short"
        return
      }
      if let section = try? bytes(at: place[0], count: place[1]) {
        section.reading { try? read(feature: UInt64(feature), $0) }
      }
    }
  }

  private static func words(in bytes: [UInt8]) -> [UInt64] {
    bytes.withUnsafeBytes { raw in
      stride(from: 0, to: raw.count - 7, by: 8).map { raw.loadUnaligned(fromByteOffset: $0, as: UInt64.self) }
    }
  }

  private mutating func add(_ attributes: [UInt8], ids: [UInt64]) {
    guard events.count < 4096 else { return }
    for id in ids { eventOfID[id] = events.count }
    events.append(attributes.withUnsafeBytes(StoredEvent.init))
  }

  /// Takes one of perf's own records, whose types start at 64.
  mutating func read(record type: UInt32, _ record: UnsafeRawBufferPointer) throws(MalformedData) {
    var body = ByteReader(UnsafeRawBufferPointer(rebasing: record[8...]))
    switch type {
    case 64:
      var sized = body
      let attributes = try body.take(max(64, try sized.read(UInt64.self) >> 32))
      add(Array(attributes), ids: Self.words(in: Array(body.rest)))
    case 65:
      let (config, name) = (try body.read(UInt64.self), body.zeroTerminatedString())
      for index in events.indices where events[index].config == config && events[index].name.hasPrefix("event 2:") {
        events[index].name = name
      }
    case 67: try read(feature: 2, ByteReader(record))
    case 78:
      let (kind, id) = (try body.read(UInt64.self), try body.read(UInt64.self))
      if kind == 2, let index = eventOfID[id] { events[index].name = body.zeroTerminatedString() }
    case 80: try read(feature: try body.read(), body)
    default: break
    }
  }

  private mutating func read(feature: UInt64, _ section: ByteReader) throws(MalformedData) {
    var reader = section
    func text() throws(MalformedData) -> String {
      var field = ByteReader(try reader.take(try reader.read(UInt32.self)))
      return field.zeroTerminatedString()
    }
    switch feature {
    case 2:
      while !reader.isAtEnd {
        let header = try reader.read(UInt64.self)
        var entry = ByteReader(try reader.take(Int(header >> 48) - 8))
        // After a process ID, 24 bytes. With bit 15 of the flags, the 21st is the ID's length.
        let field = try entry.take(28)[4...]
        buildIDs[entry.zeroTerminatedString()] = Array(
          field.prefix(header >> 47 & 1 != 0 ? min(20, Int(field[24])) : 20))
      }
    case 3: host.name = try text()
    case 4: host.kernel = try text()
    case 6: host.architecture = Architecture(name: try text())
    case 7: host.cpuCount = Int(try reader.read(UInt32.self) & 0xFFFF)
    case 8: host.cpuModel = try text()
    case 11: command = try (0..<min(4096, try reader.read(UInt32.self))).map { _ throws(MalformedData) in try text() }
    case 12:
      let (count, size) = (try reader.read(UInt32.self), try reader.read(UInt32.self))
      for index in 0..<Int(count) {
        try reader.skip(Int(size))
        let (idCount, name) = (try reader.read(UInt32.self), try text())
        let owner = Self.words(in: Array(try reader.take(idCount, of: 8))).first.flatMap { eventOfID[$0] } ?? index
        if events.indices.contains(owner) && !name.isEmpty { events[owner].name = name }
      }
    case 29:
      try reader.skip(8)
      clockOffset = try reader.read(Int64.self) &- reader.read(Int64.self)
    default: break
    }
  }
}
