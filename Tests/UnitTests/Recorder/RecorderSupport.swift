import SharkConvert
import SharkModel
import SharkPerf
import SharkSystem

@testable import SharkCollector

/// A clock that moves only when a test moves it.
final class TestClock {
  var now = Nanoseconds.zero
  var clock: RecorderClock { RecorderClock { self.now } }
}

extension Pipeline {
  convenience init(admission: Admission = Admission(), inspector: any ProcessInspector = NoInspector()) {
    self.init(origin: .zero, admission: admission, inspector: inspector, search: SymbolSearch())
  }

  /// All that it holds, as a session with no names.
  func finishSession() -> Session {
    var update = takeOutput(after: .zero, isFinal: true, endingSegment: true).update
    update.runs = [(RunID(0), Run())]
    var builder = SessionBuilder()
    builder.beginSegment()
    builder.add(update)
    return builder.finish()
  }
}

/// A record of a timer's ring, as the kernel would write it.
enum RingRecord {
  /// `stack` are the words from the stack pointer up. The frame pointer is the same as the stack pointer.
  case sample(at: Int64, pid: Int32 = 1, counter: UInt64 = 0x1000, stack: [UInt64] = [0])
  case lost(Int64, at: Int64)
  case throttle(at: Int64)
  case garbage

  static let stackPointer: UInt64 = 0x7000
  static let layout = EventAttributes.timer(
    period: Nanoseconds(1), registers: SampleFormat.native.registerMask, includesKernel: false
  ).layout

  /// In the order of this machine's `asm/perf_regs.h`.
  private static func registers(counter: UInt64) -> [UInt64] {
    #if arch(arm64)
      repeatElement(0, count: 29) + [stackPointer, 0, stackPointer, counter]
    #else
      [0, 0, 0, 0, 0, 0, stackPointer, stackPointer, counter] + repeatElement(0, count: 8)
    #endif
  }

  func words(cpu: Int32) -> [UInt64] {
    func identity(_ time: Int64, pid: Int32 = 1) -> [UInt64] {
      [UInt64(pid) << 32 | UInt64(pid), UInt64(time), 0, UInt64(cpu)]
    }
    // The numbers are those of `enum perf_event_type`, and 2 is PERF_SAMPLE_REGS_ABI_64.
    switch self {
    case .sample(let time, let pid, let counter, let stack):
      let registers = Self.registers(counter: counter)
      let size = [UInt64(8 * stack.count)]
      return [[9, counter], identity(time, pid: pid), [0, 2], registers, size, stack, size].flatMap { $0 }
    case .lost(let count, let time): return [2, 0, UInt64(count)] + identity(time)
    case .throttle(let time): return [5, UInt64(time), 0, 0] + identity(time)
    case .garbage: return [9, 0]
    }
  }
}

extension RingLoad {
  /// With `fullUntil`, the ring had no room after its last record until then.
  convenience init(_ records: [RingRecord], cpu: Int32 = 0, fullUntil: Int64? = nil) {
    let batch = RecordBatch(layout: RingRecord.layout, arena: RecordArena()) { visit in
      for record in records { record.words(cpu: cpu).withUnsafeBytes(visit) }
      return fullUntil != nil
    }
    self.init(batch, of: .samples, cpu: cpu, emptiedAt: Nanoseconds(fullUntil ?? 0))
  }
}
