import SharkBinary
import SharkModel

/// A process as it was when someone looked at it.
package struct ProcessSnapshot {
  package var pid: Int32
  package var name: String
  package var parent: Int32?
  package var arguments: [String] = []
  package var threads: [(tid: Int32, name: String)] = []
  package var code: [MappedRegion] = []
  /// Records from before this are already part of the snapshot.
  package var time = Nanoseconds.zero

  package init(pid: Int32, name: String) {
    self.pid = pid
    self.name = name
  }
}

/// Answers what the records do not say. A live recording asks the system; a file has no answers.
package protocol ProcessInspector {
  /// Counts the batches of records. The memory of a process is worth reading once for each.
  var round: Int { get }
  var cpuCount: Int { get }

  func snapshot(of pid: Int32) -> ProcessSnapshot?
  /// The CPU time that a thread has used during the run. `isNew` says that it began during the run and still lives.
  func cpuTime(of task: TaskID, isNew: Bool) -> Nanoseconds?
  /// The process's memory as it is now, which is some milliseconds after the sample being handled.
  func memory(of task: TaskID, at address: RuntimeAddress, count: Int) -> [UInt8]
  /// All the mappings of a process, of data too.
  func regions(of pid: Int32) -> [MappedRegion]
  func name(of task: TaskID) -> String?
  /// Whether the thread IDs in records are those that tracepoints give, as they are outside any container.
  var seesGlobalIDs: Bool { get }
  /// Whether a CPU quota held the process's cgroup back in that time.
  func wasThrottled(_ pid: Int32, during times: Range<Nanoseconds>) -> Bool
  /// How far the frame pointer is above the stack pointer at `offset` in a function, if its code settles that.
  func framePointerHeight(inFunction code: [UInt8], at offset: Int, for architecture: Architecture) -> UInt64?
  /// Whether a function may hand over to another by a jump, as in a tail call.
  func mayJumpOut(ofFunction code: [UInt8], for architecture: Architecture) -> Bool
  /// The name of the static variable at that address.
  func variable(at address: FileAddress, in binary: ImageFile) -> String?
}

extension ProcessInspector {
  package func variable(at address: FileAddress, in binary: ImageFile) -> String? { nil }
}

/// For processes that cannot be asked anything, such as those of a file.
package struct NoInspector: ProcessInspector {
  package let round = 0
  package let cpuCount = 0
  package let seesGlobalIDs = true

  package init() {}

  package func snapshot(of pid: Int32) -> ProcessSnapshot? { nil }
  package func cpuTime(of task: TaskID, isNew: Bool) -> Nanoseconds? { nil }
  package func memory(of task: TaskID, at address: RuntimeAddress, count: Int) -> [UInt8] { [] }
  package func regions(of pid: Int32) -> [MappedRegion] { [] }
  package func name(of task: TaskID) -> String? { nil }
  package func wasThrottled(_ pid: Int32, during times: Range<Nanoseconds>) -> Bool { false }
  package func mayJumpOut(ofFunction code: [UInt8], for architecture: Architecture) -> Bool { true }

  package func framePointerHeight(inFunction code: [UInt8], at offset: Int, for architecture: Architecture) -> UInt64? {
    nil
  }
}
