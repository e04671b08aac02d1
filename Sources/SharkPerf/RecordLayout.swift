import CLinux
import Glibc
import SharkModel
import SharkSystem

/// The `PERF_SAMPLE_` bits that Shark reads.
package struct SampleFields: OptionSet, Sendable {
  package let rawValue: UInt64

  package init(rawValue: UInt64) { self.rawValue = rawValue }
  private init(_ bit: perf_event_sample_format) { rawValue = UInt64(bit.rawValue) }

  static var address: Self { Self(PERF_SAMPLE_IP) }
  static var task: Self { Self(PERF_SAMPLE_TID) }
  static var time: Self { Self(PERF_SAMPLE_TIME) }
  static var values: Self { Self(PERF_SAMPLE_READ) }
  static var callChain: Self { Self(PERF_SAMPLE_CALLCHAIN) }
  static var eventID: Self { Self(PERF_SAMPLE_ID) }
  static var cpu: Self { Self(PERF_SAMPLE_CPU) }
  static var period: Self { Self(PERF_SAMPLE_PERIOD) }
  static var raw: Self { Self(PERF_SAMPLE_RAW) }
  static var userRegisters: Self { Self(PERF_SAMPLE_REGS_USER) }
  static var userStack: Self { Self(PERF_SAMPLE_STACK_USER) }

  static var identifier: Self { Self(PERF_SAMPLE_IDENTIFIER) }
  static var dataAddress: Self { Self(PERF_SAMPLE_ADDR) }
  static var streamID: Self { Self(PERF_SAMPLE_STREAM_ID) }
  static var branches: Self { Self(PERF_SAMPLE_BRANCH_STACK) }

  /// The fields that say who, when and where. Every other record ends with them too.
  static var identity: Self { [.task, .time, .eventID, .cpu] }
}

/// Which fields an event's records hold, and how to decode them. The order is that of `linux/perf_event.h`.
package struct RecordLayout: Sendable {
  let fields: SampleFields
  let readFormat: UInt64
  let registerMask: UInt64
  /// Shark's own events leave these as they are.
  var branchFormat: UInt64 = 0
  var identifiesAll = true

  /// `PERF_CONTEXT_USER_DEFERRED` and `PERF_RECORD_CALLCHAIN_DEFERRED`, which are newer than Debian 12's headers.
  private static let deferredContext = UInt64(bitPattern: -640)
  private static var deferredChainRecord: perf_event_type { perf_event_type(22) }

  /// What every record but a sample ends with.
  var trailer: SampleFields { identifiesAll ? fields.intersection([.identity, .streamID, .identifier]) : [] }

  /// `bytes` must be aligned to 8, as records in a ring are.
  package func decode(_ bytes: UnsafeRawBufferPointer) throws(MalformedData) -> PerfRecord {
    var reader = ByteReader(bytes)
    let type = perf_event_type(try reader.read())
    let flags = Int32(try reader.read(UInt16.self))
    try reader.skip(2)
    var record = PerfRecord()
    if type == PERF_RECORD_SAMPLE {
      var sample = PerfSample()
      sample.isInKernel = flags & PERF_RECORD_MISC_CPUMODE_MASK == PERF_RECORD_MISC_KERNEL
      if fields.contains(.identifier) { record.eventID = try reader.read() }
      if fields.contains(.address) { sample.address = RuntimeAddress(try reader.read()) }
      sample.dataAddress = try readIdentity(fields, &reader, into: &record)
      if fields.contains(.period) { sample.period = Int64(clamping: try reader.read(UInt64.self)) }
      try readStacks(&reader, into: &sample)
      record.body = .sample(sample)
    } else {
      var body = ByteReader(
        try reader.take(reader.remaining - 8 * trailer.rawValue.nonzeroBitCount))
      try readIdentity(trailer, &reader, into: &record)
      record.body = try Self.readBody(&body, type: type, flags: flags)
    }
    return record
  }

  /// Returns the data address, which stands among those fields.
  @discardableResult
  private func readIdentity(_ fields: SampleFields, _ reader: inout ByteReader, into record: inout PerfRecord)
    throws(MalformedData) -> UInt64
  {
    if fields.contains(.task) { record.task = TaskID(pid: try reader.read(), tid: try reader.read()) }
    if fields.contains(.time) { record.time = Nanoseconds(try reader.read()) }
    let dataAddress: UInt64 = fields.contains(.dataAddress) ? try reader.read() : 0
    if fields.contains(.eventID) { record.eventID = try reader.read() }
    if fields.contains(.streamID) { try reader.skip(8) }
    if fields.contains(.cpu) { record.cpu = Int32(truncatingIfNeeded: try reader.read(UInt64.self)) }
    return dataAddress
  }

  /// The words for each member of a group.
  var valueSize: Int { 1 + (readFormat & 0b10100).nonzeroBitCount }

  private func readStacks(_ reader: inout ByteReader, into sample: inout PerfSample) throws(MalformedData) {
    if fields.contains(.values) && readFormat & UInt64(PERF_FORMAT_GROUP.rawValue) != 0 {
      // The two times come once, and then each member's count, ID and losses.
      let count: UInt64 = try reader.read()
      try reader.skip(8 * (readFormat & 3).nonzeroBitCount)
      sample.groupValues = try reader.take(count, of: 8 * valueSize).assumingMemoryBound(to: UInt64.self)
    } else if fields.contains(.values) {
      try reader.skip(8 + 8 * readFormat.nonzeroBitCount)
    }
    if fields.contains(.callChain) {
      var chain = try reader.take(try reader.read(UInt64.self), of: 8).assumingMemoryBound(to: UInt64.self)[...]
      while let context = chain.popFirst() {
        let part = UnsafeBufferPointer(rebasing: chain.prefix { $0 < PERF_CONTEXT_MAX.rawValue })
        if context == PERF_CONTEXT_KERNEL.rawValue { sample.kernelChain = part }
        if context == PERF_CONTEXT_USER.rawValue { sample.userChain = part }
        if context == Self.deferredContext { sample.deferralCookie = part.first }
        chain = chain.dropFirst(part.count)
      }
    }
    if fields.contains(.raw) { sample.raw = try reader.take(try reader.read(UInt32.self)) }
    if fields.contains(.branches) {
      // Bit 17 of the format adds an index, and bit 19 a word for each branch.
      let count: UInt64 = try reader.read()
      try reader.skip(8 * Int(branchFormat >> 17 & 1))
      sample.branches = try reader.take(count, of: 24).assumingMemoryBound(to: UInt64.self)
      if branchFormat >> 19 & 1 != 0 { _ = try reader.take(count, of: 8) }
    }
    if fields.contains(.userRegisters), case let abi = try reader.read(UInt64.self),
      abi != PERF_SAMPLE_REGS_ABI_NONE.rawValue
    {
      sample.registers = try reader.take(registerMask.nonzeroBitCount, of: 8)
      sample.registerMask = registerMask
      sample.is32Bit = abi == PERF_SAMPLE_REGS_ABI_32.rawValue
    }
    if fields.contains(.userStack), case let room = try reader.take(try reader.read(UInt64.self)), !room.isEmpty {
      sample.stack = UnsafeRawBufferPointer(rebasing: room.prefix(Int(clamping: try reader.read(UInt64.self))))
    }
  }

  private static func readBody(_ reader: inout ByteReader, type: perf_event_type, flags: Int32) throws(MalformedData)
    -> PerfRecord.Body
  {
    func task() throws(MalformedData) -> TaskID { TaskID(pid: try reader.read(), tid: try reader.read()) }
    switch type {
    case PERF_RECORD_MMAP, PERF_RECORD_MMAP2:
      let owner = try task()
      let (start, length, offset): (UInt64, UInt64, UInt64) = (try reader.read(), try reader.read(), try reader.read())
      guard start &+ length >= start else { throw MalformedData("a mapping wraps around") }
      var region = MappedRegion(
        range: RuntimeAddress(start)..<RuntimeAddress(start + length), fileOffset: offset, path: "")
      if type == PERF_RECORD_MMAP2 && flags & PERF_RECORD_MISC_MMAP_BUILD_ID != 0 {
        let field = try reader.take(24)
        region.buildID = Array(field[4...].prefix(Int(field[0])))
      } else if type == PERF_RECORD_MMAP2 {
        region.device = UInt64(try reader.read(UInt32.self)) << 32 | UInt64(try reader.read(UInt32.self))
        region.inode = try reader.read()
        region.inodeGeneration = try reader.read()
      }
      if type == PERF_RECORD_MMAP2 {
        region.isShared = Int32(truncatingIfNeeded: try reader.read(UInt64.self) >> 32) & MAP_SHARED != 0
      }
      region.path = String(argument: Array(reader.zeroTerminatedBytes()))
      return .task(.map(owner, region))
    case PERF_RECORD_COMM:
      let owner = try task()
      let name = reader.zeroTerminatedString()
      return .task(flags & PERF_RECORD_MISC_COMM_EXEC != 0 ? .exec(owner, name: name) : .rename(owner, name: name))
    case PERF_RECORD_FORK, PERF_RECORD_EXIT:
      // These two list both process IDs first, and then both thread IDs.
      let pids = try task()
      let tids = try task()
      let subject = TaskID(pid: pids.pid, tid: tids.pid)
      return .task(
        type == PERF_RECORD_EXIT ? .exit(subject) : .fork(subject, parent: TaskID(pid: pids.tid, tid: tids.tid)))
    case PERF_RECORD_READ: return .task(.count(try task(), try reader.read()))
    case PERF_RECORD_LOST:
      try reader.skip(8)
      return .lost(try reader.read())
    case PERF_RECORD_SWITCH, PERF_RECORD_SWITCH_CPU_WIDE:
      return .contextSwitch(
        isOut: flags & PERF_RECORD_MISC_SWITCH_OUT != 0, isPreempted: flags & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT != 0)
    case PERF_RECORD_THROTTLE: return .throttle
    case deferredChainRecord:
      let cookie: UInt64 = try reader.read()
      let chain = try reader.take(try reader.read(UInt64.self), of: 8)
      return .deferredChain(cookie: cookie, chain.assumingMemoryBound(to: UInt64.self))
    default: return .other
    }
  }
}
