import CRuntimeRecords
import SharkConvert
import SharkModel
import SharkRuntimes
import SharkSystem

/// Reads Python frames and Swift tasks in the kernel, as each sample is taken; see `Runtimes/kernel`.
final class KernelWalker {
  /// For the events that take stacks, apart from tracepoints.
  let sampleProgram: FileDescriptor
  private let tracepointProgram: FileDescriptor
  private let interpreters: FileDescriptor
  private let swiftRuntimes: FileDescriptor
  private let salts: FileDescriptor
  private let object: BPFObject
  private var salt: UInt64 = 0
  private var attachments: [FileDescriptor]?

  private static let smallestRing = 4 << 20
  private static let largestRing = 64 << 20
  /// A second of chains 60 frames deep, at the default interval.
  private static let ringBytesPerCPU = 1 << 20

  /// `isFlooded` says that there may be a reading for every system call or fault.
  static func load(for timer: Timer, isFlooded: Bool) -> Result<KernelWalker, Failure> {
    guard timer.includesKernel else { return .failure(Failure("that takes CAP_BPF and CAP_PERFMON.")) }
    return Result { () throws(Failure) in try KernelWalker(isFlooded: isFlooded) }
  }

  /// That of a tracepoint such as `sched:sched_waking` or `sched/sched_waking`. Those of single system calls are made from
  /// one for all.
  static func rawTracepoint(of name: String) -> String? {
    guard let own = name.split(whereSeparator: { $0 == ":" || $0 == "/" }).dropFirst().first else { return nil }
    return ["sys_enter", "sys_exit"].first(where: own.hasPrefix) ?? String(own)
  }

  private init(isFlooded: Bool) throws(Failure) {
    let wanted = Machine.onlineCPUs.count * Self.ringBytesPerCPU * (isFlooded ? 8 : 1)
    var size = Self.smallestRing
    while size < min(wanted, Self.largestRing) { size *= 2 }
    object = try BPFObject(base64: samplerProgramBase64, ring: ("records", size))
    sampleProgram = try object.program("on_sample")
    tracepointProgram = try object.program("on_tracepoint")
    interpreters = try object.map("interpreters")
    swiftRuntimes = try object.map("swift_runtimes")
    salts = try object.map("salts")
  }

  /// Has the program read the process and its forks. Returns false where it must be asked again: the kernel reports a
  /// program's mappings a moment before it has set up the rest.
  func add(_ runtime: MappedRuntime, of tid: Int32) -> Bool {
    guard let summary = LiveProcess(tid).summary, !summary.isExiting else { return true }
    guard summary.code.start != 0 && summary.code.end != 0 && summary.stackStart != 0 else { return false }
    let space = shark_address_space(
      code_start: summary.code.start, code_end: summary.code.end, stack_start: summary.stackStart)
    switch runtime {
    case .python(let python):
      object.set(python.layout.interpreter(at: RuntimeAddress(python.runtime.lowerBound)), for: space, in: interpreters)
    case .swift(let swift): object.set(swift.place, for: space, in: swiftRuntimes)
    }
    return true
  }

  /// Call it only once perf's own events are open on these, so that the program runs after them.
  func watch(tracepoints names: Set<String>) {
    attachments = attachments ?? names.compactMap { object.attach(tracepointProgram, toRawTracepoint: $0) }
  }

  func receive(into readings: ReadingQueue, codes: PythonCodeTable) {
    if exchange(&salt, with: codes.salt) != salt { object.set(salt, for: UInt32(0), in: salts) }
    object.consume { record in
      if record.load(as: Int32.self) != SHARK_PYTHON_CODE_RECORD {
        let chain = record.load(as: shark_reading.self)
        readings.add(Self.reading(of: chain, in: record), onCPU: Int32(chain.cpu))
      } else if let (identity, code) = PythonCode.decode(record) {
        codes.add(code, as: identity)
      }
    }
  }

  private static func reading(of chain: shark_reading, in record: UnsafeRawBufferPointer) -> SampleReading {
    func has(_ flag: Int32) -> Bool { chain.flags & UInt32(flag) != 0 }
    let body = UnsafeRawBufferPointer(rebasing: record.dropFirst(MemoryLayout<shark_reading>.size))
    let order: SampleReading.Order =
      !has(SHARK_READING_FOLLOWS_SAMPLE) ? .before : has(SHARK_READING_FOLLOWS_LOSS) ? .afterLoss : .after
    let found: RuntimeReading =
      chain.record == SHARK_SWIFT_TASKS_RECORD
      ? .swift(TaskReading(body)) : .python(Array(body.assumingMemoryBound(to: PythonLink.self)))
    return SampleReading(
      time: Nanoseconds(Int64(chain.time)), order: order, programCounter: chain.program_counter,
      stackPointer: chain.stack_pointer,
      found: has(SHARK_READING_IS_BROKEN) ? nil : found)
  }

  func detach() { attachments = [] }
}
