import CJavaProtocol
import Glibc
import SharkConvert
import SharkModel

/// What the agent in each JVM is to do.
enum JavaJob: Equatable {
  case time(period: Nanoseconds)
  case allocations(sampleBytes: Int64)
  case calls(classes: [String])

  /// The options of the agent, as `protocol.h` lays them out. `socket` is empty for an attach.
  func agentOptions(token: UInt64, socket: String) -> String {
    let (mode, interval, classes): (Int32, Int64, [String]) =
      switch self {
      case .time(let period): (SHARK_JAVA_TIME, period.count, [])
      case .allocations(let bytes): (SHARK_JAVA_ALLOCATIONS, bytes, [])
      // A call trace has no interval, but the agent takes no zero.
      case .calls(let classes): (SHARK_JAVA_CALLS, 1, classes)
      }
    let patterns = classes.joined(separator: ":").replacing(".", with: "/")
    return "\(mode),\(geteuid() == 0 ? 1 : 0),\(interval),\(token),\(socket),\(patterns)"
  }

  /// How long a ring that is nearly empty is left unread. Each reading wakes the recorder, which takes a CPU from the JVM.
  var readingInterval: Nanoseconds {
    switch self {
    case .time(let period): Nanoseconds(min(max(period, .milliseconds(1)), .milliseconds(10)).count * 20)
    case .allocations: .milliseconds(20)
    case .calls: .milliseconds(5)
    }
  }

  func makeWriter(in pipeline: Pipeline, tally: AgentSampleTally) -> JavaWriter {
    switch self {
    case .time(let period): .time(pipeline.sampleWriter(for: .timeProfile(period: period)), period: period, tally)
    case .allocations(let bytes): .objects(HeapWriter(.objects(per: bytes), in: pipeline))
    case .calls: .calls(pipeline.sampleWriter(for: .calls))
    }
  }
}

/// Where the events of all JVMs go.
enum JavaWriter {
  /// The kernel's timer writes the same series, for the threads that no agent samples.
  case time(SampleWriter, period: Nanoseconds, AgentSampleTally)
  case objects(HeapWriter)
  case calls(SampleWriter)

  var isOfTime: Bool { if case .time = self { true } else { false } }
  var isOfCalls: Bool { if case .calls = self { true } else { false } }
  var objects: HeapWriter? { if case .objects(let writer) = self { writer } else { nil } }
}
