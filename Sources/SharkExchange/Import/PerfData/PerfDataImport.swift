import SharkModel
import SharkPerf
import SharkSystem

/// Reads the records of a `perf.data` file, and hands them on in time order.
final class PerfDataImport {
  private struct Waiting {
    let time: Int64
    let event: Int
    let bytes: [UInt8]
  }

  private var file = PerfFile()
  private let search: SymbolSearch
  private let modified: Nanoseconds?
  private var replay: PerfReplay?
  private var damage: String?
  /// What it holds that Shark does not read.
  private var unused: Set<String> = []
  private var counts = (malformed: Int64(0), lostSamples: Int64(0), unjoined: 0)

  private var waiting: [Waiting] = []
  private var waitingBytes = 0
  /// By thread: the samples whose user call chain comes in a later record.
  private var deferred: [Int32: [Waiting]] = [:]
  /// No later record is older than the latest one of the round before the last.
  private var latest = (now: Int64(0), atLastRound: Int64(0))
  private lazy var inflater = Inflater(isGzip: false)
  /// Decompressed bytes that are not yet a whole record.
  private var unpacked: [UInt8] = []

  /// Old files have no rounds. Past this, the older half of what waits is taken to be in order.
  private static let mostWaitingBytes = 256 << 20

  private init(search: SymbolSearch, modified: Nanoseconds?) { (self.search, self.modified) = (search, modified) }

  static func read(_ input: ByteStream, name: String, search: SymbolSearch) throws(Failure) -> Import {
    let start = Array(input.peek(16))
    let asText = "Convert it where it was recorded, with: perf script >FILE"
    guard start.starts(with: "PERFILE2".utf8) else {
      throw Failure(
        "cannot import \(name): it is a perf.data file \(start[0] == UInt8(ascii: "2") ? "of a big-endian machine" : "from before 2012").",
        asText)
    }
    let reader = PerfDataImport(search: search, modified: try? input.file?.status().modified)
    var stream = input
    if start.count < 16 || start[8] != 16 {
      let file = try input.seekable(name: name, limit: Limits.copyBytes)
      do { reader.file = try PerfFile(file) } catch {
        throw Failure(
          "cannot import \(name): it is a perf.data file, but \(error == .endsEarly ? "it ends within its header" : error.reason).",
          "Copy the file again.")
      }
      if input.file == nil { stream = ByteStream(file) }
    }
    stream.skip(reader.file.data?.lowerBound ?? 16)
    reader.readRecords(of: stream, upTo: reader.file.data?.upperBound ?? .max)
    reader.release(upTo: .max)
    for thread in reader.deferred.keys.sorted() { reader.endDeferral(of: thread) }
    let damage = reader.damage ?? reader.file.damage
    guard var session = reader.replay?.finish(reader.file, unused: reader.unused), session.eventCount > 0 else {
      let cause =
        damage.map { "it \($0), with no sample before that" } ?? "it has no samples"
        + (reader.unused.isEmpty ? "" : ", only " + reader.unused.sorted().joined(separator: " and "))
      throw Failure("cannot import \(name): \(cause).", reader.unused.isEmpty ? "Record it again." : asText)
    }
    // Newer versions of perf count the same losses in both ways.
    session.runs[0].ledger.raise(.lostSamples, to: reader.counts.lostSamples)
    session.runs[0].ledger.add(reader.counts.malformed, of: .malformedRecords)
    if reader.counts.unjoined > 0 {
      session.runs[0].warnings.append(
        "The deferred call chain of \(reader.counts.unjoined.counting("sample")) never came, as when a thread ends in the kernel, so those have only the kernel's frames."
      )
    }
    return Import(session, damage: damage)
  }

  private static func header(of bytes: UnsafeRawBufferPointer) -> (type: UInt32, size: Int)? {
    bytes.count < 8
      ? nil : (bytes.loadUnaligned(as: UInt32.self), Int(bytes.loadUnaligned(fromByteOffset: 6, as: UInt16.self)))
  }

  private func readRecords(of stream: ByteStream, upTo end: Int) {
    while stream.offset < end && damage == nil {
      if stream.peek(8).isEmpty && end == .max { break }
      guard let (type, size) = Self.header(of: stream.peek(8)), case let record = stream.peek(size),
        record.count == size
      else {
        damage = "is cut short after byte \(stream.offset.grouped)"
        return
      }
      guard size >= 8, (1..<256).contains(type) else {
        damage = "is damaged after byte \(stream.offset.grouped)"
        return
      }
      var body = ByteReader(UnsafeRawBufferPointer(rebasing: record[8...]))
      // The formats of tracepoints, and a hardware trace, follow their records.
      let extra =
        type == 66 ? (try? body.read(UInt32.self)).map(UInt64.init) : type == 71 ? try? body.read(UInt64.self) : 0
      switch type {
      case 81: unpack(body.rest)
      case 83: unpack((try? body.take(try body.read(UInt64.self))) ?? body.rest)
      default: handle(record, type: type)
      }
      if !stream.skip(size + Int(min(extra ?? 0, 1 << 60))) { damage = "is cut short" }
    }
  }

  /// The compressed records are one stream, which they cut anywhere.
  private func unpack(_ packed: UnsafeRawBufferPointer) {
    var rest = packed[...]
    withUnsafeTemporaryAllocation(byteCount: 1 << 18, alignment: 8) { room in
      while damage == nil {
        guard let (read, written) = try? inflater.inflate(UnsafeRawBufferPointer(rebasing: rest), into: room) else {
          damage = "has a record that does not decompress"
          return
        }
        if read + written == 0 { return }
        rest = rest.dropFirst(read)
        let all = exchange(&unpacked, with: []) + room.prefix(written)
        all.withUnsafeBytes { all in
          var left = all
          while let (type, size) = Self.header(of: left), size <= left.count, damage == nil {
            if size < 8 {
              damage = "has a damaged compressed record"
            } else {
              handle(UnsafeRawBufferPointer(rebasing: left[..<size]), type: type)
            }
            left = UnsafeRawBufferPointer(rebasing: left[size...])
          }
          unpacked = Array(left)
        }
      }
    }
  }

  private func handle(_ record: UnsafeRawBufferPointer, type: UInt32) {
    switch type {
    case 68:
      release(upTo: latest.atLastRound)
      latest.atLastRound = latest.now
    case 70, 71: unused.insert("a hardware trace, such as Intel PT")
    case 76: unused.insert("the counts of 'perf stat'")
    case 13 where record.count >= 16:
      counts.lostSamples = min(
        counts.lostSamples + Int64(min(record.loadUnaligned(fromByteOffset: 8, as: UInt64.self), 1 << 40)),
        Limits.totalWeight)
    case 64...: if (try? file.read(record: type, record)) == nil { counts.malformed += 1 }
    case 1...5, 7, 9, 10, 22: enqueue(record, isSample: type == 9)
    default: break
    }
  }

  private func enqueue(_ record: UnsafeRawBufferPointer, isSample: Bool) {
    // The records that perf makes up itself have no ID.
    let id = file.events.count > 1 ? file.events[0].eventID(of: record, isSample: isSample) : nil
    guard !file.events.isEmpty, let event = id.flatMap({ file.eventOfID[$0] }) ?? (id ?? 0 == 0 || !isSample ? 0 : nil)
    else {
      counts.malformed += 1
      return
    }
    let layout = file.events[event].layout
    // Most of a stack copy is often unused, and decoding needs aligned bytes.
    func compacted(_ aligned: UnsafeRawBufferPointer) -> (time: Int64, bytes: [UInt8])? {
      (try? layout.decode(aligned)).map { ($0.time.count, Compaction(of: aligned, decodedAs: $0).bytes) }
    }
    let isAligned = Int(bitPattern: record.baseAddress) % 8 == 0
    guard let (time, bytes) = isAligned ? compacted(record) : Array(record).withUnsafeBytes(compacted) else {
      counts.malformed += 1
      return
    }
    guard time > 0, time < Nanoseconds.never.count else { return deliver(Waiting(time: 0, event: event, bytes: bytes)) }
    waiting.append(Waiting(time: time, event: event, bytes: bytes))
    waitingBytes = waitingBytes + bytes.count + 64
    latest.now = max(latest.now, time)
    if waitingBytes > Self.mostWaitingBytes { release(upTo: waiting.map(\.time).sorted()[waiting.count / 2]) }
  }

  private func release(upTo time: Int64) {
    waiting.sort { $0.time < $1.time }
    let ready = waiting.partitionPoint { $0.time > time }
    for record in waiting[..<ready] {
      deliver(record)
      waitingBytes -= record.bytes.count + 64
    }
    waiting.removeFirst(ready)
  }

  private func decode(_ waiting: Waiting, _ use: (PerfRecord) -> Void) {
    waiting.bytes.withUnsafeBytes { bytes in
      guard var record = try? file.events[waiting.event].layout.decode(bytes) else { return }
      record.time = Nanoseconds(waiting.time)
      use(record)
    }
  }

  private func deliver(_ waiting: Waiting) {
    decode(waiting) { record in
      switch record.body {
      case .sample(let sample) where sample.deferralCookie != nil:
        return deferred[record.task.tid, default: []].append(waiting)
      case .deferredChain(let cookie, let chain): return endDeferral(of: record.task.tid, with: (cookie, chain))
      // The chain that comes after an `exec` is the new program's.
      case .task(.exec(let task, _)), .task(.exit(let task)): endDeferral(of: task.tid)
      default: break
      }
      pass(record, from: waiting)
    }
  }

  private func endDeferral(of thread: Int32, with late: (cookie: UInt64, chain: UnsafeBufferPointer<UInt64>)? = nil) {
    for waiting in deferred.removeValue(forKey: thread) ?? [] {
      decode(waiting) { stored in
        guard case .sample(var sample) = stored.body else { return }
        if let late, late.cookie == sample.deferralCookie {
          sample.userChain = late.chain
        } else {
          counts.unjoined += 1
        }
        var record = stored
        record.body = .sample(sample)
        pass(record, from: waiting)
      }
    }
  }

  private func pass(_ record: PerfRecord, from waiting: Waiting) {
    let replay = self.replay ?? PerfReplay(file, search: search, modified: modified)
    self.replay = replay
    let flags = waiting.bytes.withUnsafeBytes { $0.loadUnaligned(fromByteOffset: 4, as: UInt16.self) }
    if !replay.handle(record, flags: flags, of: waiting.event, in: file) { counts.malformed += 1 }
  }
}
