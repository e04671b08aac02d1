/// The series of a trace. docs/tracing.md says what each holds.
package enum TraceSeries: String, CaseIterable, Sendable {
  case threadStates = "thread-states"
  case syscalls, faults, waits, running, runnable, wakeups, interrupts, signposts

  /// With no events yet. Every one has a name, and says whether an edge of the recording or a loss cut it short.
  package var blank: Series {
    let columns: [WeightColumn] =
      self == .wakeups ? [.count] : self == .signposts ? [.count, .time] : [.count, .cpuTime, .waitTime, .time]
    return Series(name: rawValue, kind: .trace(self), columns: columns, details: [.name, .cut] + ownDetails)
  }

  private var ownDetails: [DetailColumn] {
    switch self {
    case .syscalls: [.result] + DetailColumn.arguments + [.file] + DetailColumn.texts
    case .faults: [.address, .mapping]
    case .waits: [.waker, .wakerTID, .wakerStack, .call, .file, .kernelStack, .unsplit]
    case .running: [.waker, .wakerTID, .priority, .migrated, .blocked, .runnable]
    case .wakeups: [.wokenTID]
    case .signposts: [.identifier, .endTID] + DetailColumn.values + [.result, .fields, DetailColumn.texts[0]]
    case .threadStates, .runnable, .interrupts: []
    }
  }

  /// The state that a thread is in throughout each event, for the three series that together cover its life.
  package var state: ThreadState? {
    self == .waits ? .blocked : self == .running ? .running : self == .runnable ? .runnable : nil
  }

  /// What one event is called.
  package var noun: String {
    switch self {
    case .threadStates: "event"
    case .syscalls: "system call"
    case .running: "run interval"
    case .runnable: "CPU wait"
    case .wakeups: "wake-up"
    case .faults, .waits, .interrupts, .signposts: String(rawValue.dropLast())
    }
  }
}

extension DetailColumn {
  package static let name = DetailColumn("name", .text)
  package static let cut = DetailColumn("cut")
  package static let result = DetailColumn("result")
  package static let arguments = (1...6).map { DetailColumn("argument\($0)") }
  /// The file, pipe or socket that a call or a wait is about.
  package static let file = DetailColumn("file", .text)
  /// The names of a call's arguments and result, as its `CallShape` lists them.
  package static let texts = (1...4).map { DetailColumn("text\($0)", .text) }
  package static let kernelStack = DetailColumn("kernel-stack", .stack)
  /// 1 for a wait that may include a wait for a CPU, of unknown length.
  package static let unsplit = DetailColumn("unsplit")
  /// The names of a tracepoint's values, between spaces.
  package static let fields = DetailColumn("fields", .text)
  package static let address = DetailColumn("address")
  package static let mapping = DetailColumn("mapping", .text)
  package static let waker = DetailColumn("waker", .text)
  package static let wakerTID = DetailColumn("waker-tid")
  package static let wakerStack = DetailColumn("waker-stack", .stack)
  /// The system call, or else the kernel function, that a thread waited in.
  package static let call = DetailColumn("call", .text)
  package static let priority = DetailColumn("priority")
  package static let migrated = DetailColumn("migrated")
  /// How long a thread was away after a run interval, in each state.
  package static let blocked = DetailColumn("blocked")
  package static let runnable = DetailColumn("runnable")
  package static let wokenTID = DetailColumn("woken-tid")
  package static let identifier = DetailColumn("id")
  package static let endTID = DetailColumn("end-tid")
  package static let values = (1...4).map { DetailColumn("value\($0)") }
}

/// In the detail `file`, for one whose name is not known.
package let unnamedFileText = "[unnamed]"

package enum ThreadState: String, CaseIterable, Codable, Sendable { case running, runnable, blocked }

extension Session {
  package subscript(kind: TraceSeries) -> Series? { series(of: .trace(kind)) }

  /// What its events are called, taken together.
  package var noun: String { mainSeries.traceKind == nil ? runs.first?.noun ?? "sample" : "event" }
}
