import SharkModel

/// What a probe on one instruction says of the probed functions, which go by their numbers.
package struct CallSite: Equatable, Sendable {
  /// Those that start here.
  package var enters: Set<Int> = []
  /// Those that may come to that start by tail calls, and go on.
  package var passes: Set<Int> = []
  /// Those whose own code, or that of a function which they jump to, returns here.
  package var returns: Set<Int> = []
  /// Those that may leave here for code that has no probes.
  package var leaves: Set<Int> = []
  /// Those that jump from here to their own start: in a loop, and by way of another function.
  package var loops: Set<Int> = []
  package var recurs: Set<Int> = []
  /// An exception has been caught by the caller of this.
  package var catches = false
  /// Some calls are being abandoned, and only later hits show which.
  package var abandons = false
  /// It shows only how deep the stack is.
  package var measures = false

  package init() {}
}

/// A thread at a `CallSite`.
package struct ProbeHit {
  /// The goroutine; 0 for a thread's own stack.
  package let owner: Int64
  /// It rises with each call on one stack.
  package let depth: Int64
  package let values: InlineArray<4, Int64>
  package let result: Int64

  package init(owner: Int64, depth: Int64, values: InlineArray<4, Int64>, result: Int64) {
    self.owner = owner
    self.depth = depth
    self.values = values
    self.result = result
  }
}

/// Makes intervals of the calls of probed functions. It pairs an entry with an exit by the stack pointer, which is the same at
/// both, so recursion needs no counting, and a call that was left in some other way is found out by the next hit above it.
package final class ProbedCalls {
  package typealias Interval = (function: Int, task: TaskID, times: Range<Nanoseconds>)

  private struct Call {
    enum Return { case none, asLoop, asNewCall }

    let function: Int
    let depth: Int64
    let entry: TaskEntry
    var row: TraceRow
    /// When it ended, unless it turns out to go on.
    var lastExit: (time: Nanoseconds, isJump: Bool)?
    /// What it means if its start is reached again at the same depth.
    var reentry = Return.none
  }

  /// By function.
  package private(set) var counts: [Int64] = []
  /// Of those, the ones that ended at a jump into code that has no probes.
  package private(set) var jumpCounts: [Int64] = []
  /// Calls that began while too many were open.
  package private(set) var droppedCount: Int64 = 0
  /// Whether `takeEnded` is wanted.
  package var keepsEnded = false
  private let log: TraceLog
  private let origin: Nanoseconds
  private var names: [Int64] = []
  /// By process, and then by thread or goroutine; or for the calls of a fiber that has been left, by their depth.
  private var stacks: [SIMD2<Int64>: [Call]] = [:]
  private var openCount = 0
  private var hasFibers = false
  private var ended: [Interval] = []

  init(log: TraceLog, origin: Nanoseconds) {
    self.log = log
    self.origin = origin
  }

  package func setFunctions(_ functions: [String]) {
    names = functions.map(log.text)
    counts = names.map { _ in 0 }
    jumpCounts = counts
  }

  /// The intervals that have ended since the last call.
  package func takeEnded() -> [Interval] { ended.isEmpty ? [] : exchange(&ended, with: []) }

  package func add(_ hit: ProbeHit, at site: CallSite, by entry: TaskEntry, cpu: Int32, at time: Nanoseconds) {
    let task = entry.thread.task
    let key = SIMD2(Int64(task.pid), hit.owner == 0 ? Int64(task.tid) : hit.owner)
    var calls = stacks.removeValue(forKey: key) ?? []
    defer { if !calls.isEmpty { stacks[key] = calls } }
    while site.catches, let call = calls.last, call.depth >= hit.depth { finish(calls.removeLast(), at: time) }
    while let call = calls.last, call.depth > hit.depth {
      leave(calls.removeLast(), of: key, isOnThread: hit.owner == 0)
    }
    if hasFibers, hit.owner == 0, let resumed = stacks.removeValue(forKey: SIMD2(key.x, hit.depth)) { calls += resumed }
    for function in site.enters where !continues(function, at: site, depth: hit.depth, among: &calls) {
      var row = TraceRow(.signposts, names[function], thread: entry.thread.id, start: time)
      row.cpu = cpu
      row.details[Slot.identifier] = 0
      for index in hit.values.indices { row.details[Slot.values + index] = hit.values[index] }
      counts[function] += 1
      guard openCount < Limits.openSignposts else {
        droppedCount += 1
        continue
      }
      calls.append(Call(function: function, depth: hit.depth, entry: entry, row: row))
      openCount += 1
    }
    while !site.returns.isEmpty, calls.last?.depth == hit.depth, var call = calls.popLast() {
      guard site.returns.contains(call.function) else {
        giveUp(call)
        continue
      }
      call.row.details[Slot.resultOfProbe] = hit.result
      call.row.details[Slot.endTID] = Int64(task.tid)
      finish(call, at: time)
    }
    for index in calls.indices.reversed() {
      guard site.abandons || calls[index].depth == hit.depth else { break }
      let function = calls[index].function
      if site.abandons || site.leaves.contains(function) { calls[index].lastExit = (time, !site.abandons) }
      if site.loops.contains(function) { calls[index].reentry = .asLoop }
      if site.recurs.contains(function) { calls[index].reentry = .asNewCall }
    }
  }

  /// A call that is deeper than its thread now is, with no sign of an end, may be on the stack of a fiber and go on later.
  private func leave(_ call: Call, of key: SIMD2<Int64>, isOnThread: Bool) {
    guard isOnThread, call.lastExit == nil else { return giveUp(call) }
    hasFibers = true
    stacks[SIMD2(key.x, call.depth), default: []].insert(call, at: 0)
  }

  /// At a function's start, drops the calls of this depth that must have ended. Returns whether one of its own goes on.
  private func continues(_ function: Int, at site: CallSite, depth: Int64, among calls: inout [Call]) -> Bool {
    let first = calls.partitionPoint { $0.depth >= depth }
    let latest = calls[first...].lastIndex { $0.function == function }
    let reentry = latest.map { exchange(&calls[$0].reentry, with: .none) } ?? .none
    guard reentry == .none else { return reentry == .asLoop }
    for index in calls.indices[first...].reversed() {
      let other = calls[index].function
      if other == function || !(site.passes.contains(other) || site.enters.contains(other)) {
        giveUp(calls.remove(at: index))
      }
    }
    return false
  }

  private func finish(_ call: Call, at time: Nanoseconds) {
    var row = call.row
    row.end = max(row.start, time)
    log.add(row)
    openCount -= 1
    if keepsEnded { ended.append((call.function, call.entry.thread.task, row.start..<max(row.start, time))) }
  }

  /// It did not return by a probed instruction. With no `time`, a later hit has shown that it is over. With one, no more
  /// hits will come, so a `longjmp` may as well have stayed within it.
  private func giveUp(_ call: Call, at time: Nanoseconds? = nil) {
    guard let exit = call.lastExit, exit.isJump || time == nil else {
      log.add(call.row.cut(at: call.lastExit?.time ?? time ?? call.row.start))
      openCount -= 1
      return
    }
    if exit.isJump { jumpCounts[call.function] += 1 }
    finish(call, at: exit.time)
  }

  /// A thread has ended; with no `tid`, its whole process has, or runs another program.
  package func end(pid: Int32, tid: Int32?, at time: Nanoseconds) {
    let keys = tid.map { [SIMD2(Int64(pid), Int64($0))] } ?? stacks.keys.filter { $0.x == pid }
    for key in keys { for call in stacks.removeValue(forKey: key) ?? [] { giveUp(call, at: time) } }
  }

  /// Hits go unseen from `time` on, so no open call can be paired with a later one.
  package func abandonAll(at time: Nanoseconds) {
    for call in exchange(&stacks, with: [:]).values.joined() { giveUp(call, at: time) }
  }

  /// The calls under way, as they stand at `time`. Those of a process that has ended are logged for good.
  func openRows(at time: Nanoseconds) -> [TraceRow] {
    for (key, calls) in stacks {
      guard let end = calls[0].entry.process.record.end else { continue }
      for call in calls { giveUp(call, at: origin + end) }
      stacks[key] = nil
    }
    return stacks.values.joined().map { $0.row.cut(at: $0.lastExit?.time ?? time) }
  }

  func restart(at time: Nanoseconds) {
    for key in stacks.keys { for index in stacks[key]?.indices ?? 0..<0 { stacks[key]?[index].row.restart(at: time) } }
  }
}
