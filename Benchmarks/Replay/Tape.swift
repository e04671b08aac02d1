import Glibc
import SharkCollector
import SharkConvert
import SharkModel
import SharkPerf
import SharkSystem

/// The records of one real run of a command. Only the thread that plays the kernel touches its samples.
final class Tape: @unchecked Sendable {
  static let period = Nanoseconds.milliseconds(1)
  static let attributes = EventAttributes.timer(
    period: period, registers: SampleFormat.native.registerMask, includesKernel: Machine.isRoot)

  /// In time order.
  private(set) var mappings: [(task: TaskID, region: MappedRegion)] = []
  private var samples: [[UInt8]] = []

  private static let ringSize = 4 << 20
  /// Where a sample has its thread and its time, after its header, its address and its process.
  private static let threadOffset = 20
  private static let timeOffset = 24

  init(of command: [String]) throws(SystemError) {
    let child = try ChildProcess(command, signalMask: sigset_t(), output: .standardError)
    var rings: [(ring: RingBuffer, event: PerfEvent)] = []
    for cpu in Machine.onlineCPUs {
      let ring = try RingBuffer(cpu: cpu, size: Self.ringSize, watermark: Self.ringSize / 4)
      let attributes = Self.attributes.trackingTasks.disabled(inherited: true, untilExec: true)
      let event = try PerfEvent(attributes, on: .thread(child.pid), cpu: cpu)
      try event.write(to: ring)
      rings.append((ring, event))
    }
    try child.start()
    var records: [(record: PerfRecord, bytes: [UInt8])] = []
    while child.exitStatus == nil {
      child.reap()
      waitUntilReadable(rings.map(\.ring.owner.file), timeout: .milliseconds(10))
      for (ring, _) in rings {
        ring.drain { bytes in
          guard let record = try? Self.attributes.layout.decode(bytes) else { return }
          records.append((record, Compaction(of: bytes, decodedAs: record).bytes))
        }
      }
    }
    for (record, bytes) in records.sorted(by: { $0.record.time < $1.record.time }) {
      if case .task(.map(let task, let region)) = record.body { mappings.append((task, region)) }
      if case .sample = record.body { samples.append(bytes) }
    }
    guard child.exitStatus == 0, !samples.isEmpty else { throw SystemError("run", code: ENODATA) }
  }

  var sampleCount: Int { samples.count }

  /// Hands over a sample, as if another thread had taken it at another time.
  func withSample(at index: Int, thread: Int32, time: Nanoseconds, _ use: (UnsafeRawBufferPointer) -> Void) {
    samples[index % samples.count].withUnsafeMutableBytes { bytes in
      bytes.storeBytes(of: thread, toByteOffset: Self.threadOffset, as: Int32.self)
      bytes.storeBytes(of: time.count, toByteOffset: Self.timeOffset, as: Int64.self)
      use(UnsafeRawBufferPointer(bytes))
    }
  }
}
