import SharkBinary
import SharkCode
import SharkConvert
import SharkModel
import SharkSymbols
import SharkSystem

/// Knows the CPU time of some threads better than `/proc` does.
protocol ThreadClocks: AnyObject {
  func isWatched(_ tid: Int32) -> Bool
  /// It is given once, because a later thread may have the same ID.
  func takeCPUTime(of tid: Int32) -> Nanoseconds?
}

/// Asks the running system what the sources' events leave out.
package final class LiveInspector: ProcessInspector {
  package let storesArguments: Bool
  package let seesGlobalIDs = LiveProcess.current.isInFirstPIDNamespace
  package let cpuCount = Machine.onlineCPUs.count
  package var round = 0
  weak var clocks: (any ThreadClocks)?
  /// Only a trace has one.
  var quotas: QuotaWatch?
  /// A short command may be gone before its arguments can be read, so they are kept for its first `exec`.
  var launched: (pid: Int32, command: [String])?
  /// The CPU time that threads with no clock of their own had used when Shark found them.
  private var baselines: [Int32: Nanoseconds] = [:]
  private let finder: DebugFileFinder
  /// The latest last.
  private var variables: [(binary: ImageFile, table: VariableTable)] = []

  private static let mostVariableTables = 32

  package init(storesArguments: Bool, search: SymbolSearch = SymbolSearch()) {
    self.storesArguments = storesArguments
    finder = DebugFileFinder(search)
  }

  package func variable(at address: FileAddress, in binary: ImageFile) -> String? {
    if let known = variables.last(where: { $0.binary === binary }) { return known.table.name(at: address) }
    let table = VariableTable(of: ImageNamer(binary.image, binary: binary, finder: finder))
    variables = variables.suffix(Self.mostVariableTables - 1) + [(binary, table)]
    return table.name(at: address)
  }

  package func snapshot(of pid: Int32) -> ProcessSnapshot? {
    let process = LiveProcess(pid)
    guard let summary = process.summary, summary.isAlive else { return nil }
    var snapshot = ProcessSnapshot(pid: pid, name: summary.name)
    snapshot.parent = summary.parent
    snapshot.arguments = storesArguments ? process.arguments : []
    snapshot.threads = process.liveThreads.map { ($0, process.name(ofThread: $0) ?? "") }
    snapshot.time = .now
    for (tid, _) in snapshot.threads where clocks?.isWatched(tid) != true && baselines[tid] == nil {
      baselines[tid] = process.cpuTime(ofThread: tid)
    }
    snapshot.code = process.executableRegions
    return snapshot
  }

  package func cpuTime(of task: TaskID, isNew: Bool) -> Nanoseconds? {
    let baseline = baselines.removeValue(forKey: task.tid)
    if let time = clocks?.takeCPUTime(of: task.tid) { return time }
    guard let before = isNew ? .zero : baseline else { return nil }
    return LiveProcess(task.pid).cpuTime(ofThread: task.tid).map { max(.zero, $0 - before) }
  }

  package func memory(of task: TaskID, at address: RuntimeAddress, count: Int) -> [UInt8] {
    LiveProcess(task.tid).memory(at: address, count: count)
  }

  package func regions(of pid: Int32) -> [MappedRegion] { LiveProcess(pid).regions }
  package func name(of task: TaskID) -> String? { LiveProcess(task.pid).name(ofThread: task.tid) }

  package func wasThrottled(_ pid: Int32, during times: Range<Nanoseconds>) -> Bool {
    quotas?.wasThrottled(pid, during: times) ?? false
  }

  package func framePointerHeight(inFunction code: [UInt8], at offset: Int, for architecture: Architecture) -> UInt64? {
    architecture.instructionDecoder?.framePointerHeight(inFunction: code, at: offset)
  }

  package func mayJumpOut(ofFunction code: [UInt8], for architecture: Architecture) -> Bool {
    architecture.instructionDecoder?.mayJumpOut(ofFunction: code) ?? true
  }

  func takeLaunchedCommand(of pid: Int32) -> [String]? { launched?.pid == pid ? launched.take()?.command : nil }
}
