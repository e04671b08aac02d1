import CSwiftWalker
import SharkModel

/// What the machine code says about the function that a task is running.
package protocol RunningCode {
  func isCode(_ address: UInt64) -> Bool
  /// Whether a context that resumes there is that of the running function's callee, and not its own.
  func isCallee(resumingAt resume: UInt64, foundBy evidence: AwaitChain.Evidence) -> Bool
}

/// The callers that await a task's running function, and those of the tasks above it.
package struct AwaitChain: Equatable {
  package enum Step: Equatable {
    /// A function, by an address in it.
    case code(UInt64, Frame.Role)
    case childTask
    case unknown(AsyncCause)
    /// The function that has a child, in a parent that is running it.
    case hiddenOwner(Owner)
  }

  /// The function at some depth of a parent task, which stays there for as long as this child lives.
  package struct Owner: Hashable {
    package let parent: UInt32
    package let child: UInt32
    /// The number of its callers in the parent.
    package let depth: Int
    package let role: Frame.Role
  }

  /// How the running function's context was picked.
  package enum Evidence {
    case frame, register, newest
  }

  /// One task's part of a reading.
  private struct Part {
    let address: UInt64
    let id: UInt32
    /// What it belongs to in its parent's memory; zero where it has no parent.
    let anchor: UInt64
    let allocations: ArraySlice<TaskWalkEntry>
    /// Nil where it was running.
    let suspension: (context: UInt64, code: UInt64)?
    /// The start of the context that it will resume on.
    let resumed: TaskWalkEntry?

    /// Takes it from the front of `entries`. Nil where it is not whole.
    init?(taking entries: inout ArraySlice<TaskWalkEntry>) {
      guard let task = entries.popFirst(), task.kind == SHARK_SWIFT_TASK else { return nil }
      let all = entries.prefix { $0.kind == SHARK_SWIFT_ALLOCATION }
      entries = entries.dropFirst(all.count)
      guard let end = entries.popFirst(), end.kind == SHARK_SWIFT_RUNNING || end.kind == SHARK_SWIFT_SUSPENDED else {
        return nil
      }
      address = task.place
      id = UInt32(truncatingIfNeeded: task.first)
      anchor = task.second
      suspension = end.kind == SHARK_SWIFT_SUSPENDED ? (end.place, end.first) : nil
      resumed = suspension == nil ? nil : all.last
      allocations = suspension == nil ? all : all.dropLast()
    }
  }

  /// From the outermost.
  package private(set) var steps: [Step] = []
  /// Where the callers within the thread's own task resume. Nil where that task could not be read.
  package private(set) var ownCallers: [UInt64]?

  package init(_ reading: TaskReading, held: HeldContexts, code: some RunningCode) {
    var entries = reading.entries[...]
    let failure = Step.unknown(entries.count >= TaskReading.mostEntries ? .tooDeep : .broken)
    guard var task = Part(taking: &entries) else {
      steps = [failure]
      return
    }
    let callers = Self.callers(in: task, held: held, code: code)
    ownCallers = callers
    steps = callers.map { .code($0, .awaited) }
    while task.anchor != 0 {
      guard let parent = Part(taking: &entries), let above = Self.owners(of: task, in: parent, code: code)
      else {
        steps = [failure, .childTask] + steps
        return
      }
      steps = above + [.childTask] + steps
      task = parent
    }
  }

  private static func callers(in task: Part, held: HeldContexts, code: some RunningCode) -> [UInt64] {
    let addresses = [held.inFrame, held.inRegister].compactMap { $0 }
    let contexts = TaskContexts(task: task.address, allocations: task.allocations, held: addresses, isCode: code.isCode)
    var (path, evidence) =
      held.inFrame.flatMap(contexts.path).map { ($0, Evidence.frame) }
      ?? held.inRegister.flatMap(contexts.path).map { ($0, .register) } ?? (contexts.pathToNewest, .newest)
    if let last = path.last, code.isCallee(resumingAt: last.resume, foundBy: evidence) { path.removeLast() }
    return path.map(\.resume)
  }

  /// A parent's functions down to the one that has the child's group or `async let`. Those stay for as long as the child does,
  /// but the last is named only by what it awaits now. Nil where the parent's contexts do not hold together.
  private static func owners(of child: Part, in parent: Part, code: some RunningCode) -> [Step]? {
    // The context to resume on may lie inside another, and is then the newest.
    let starts = parent.allocations.map(\.address)
    let inner = [parent.resumed].compactMap { $0 }.filter { !starts.contains($0.address) }[...]
    let contexts = TaskContexts(
      task: parent.address, allocations: inner + parent.allocations,
      held: [parent.suspension?.context].compactMap { $0 },
      isCode: code.isCode)
    let isInFirst = parent.resumed?.first == 0
    guard let path = parent.suspension.map({ isInFirst ? [] : contexts.path(to: $0.context) }) ?? contexts.pathToNewest
    else { return nil }

    // The anchor is in the allocation that starts last before it, or else in the task's own block.
    guard let holder = (starts + [parent.address]).filter({ $0 <= child.anchor }).max() else { return nil }
    let older = Set(starts.drop { $0 != holder })
    let callers = path.prefix { older.contains($0.address) }
    let below = path.dropFirst(callers.count)
    let owner: UInt64? =
      if let suspension = parent.suspension {
        below.first?.resume ?? suspension.code
      } else {
        // What only looks like a context is neither a caller nor the newest allocation.
        below.count > 1 || below.first?.address == starts.first ? below.first?.resume : nil
      }
    let role: Frame.Role = child.anchor == child.address ? .letOwner : .groupOwner
    let hidden = Step.hiddenOwner(Owner(parent: parent.id, child: child.id, depth: callers.count, role: role))
    return callers.map { .code($0.resume, .awaited) } + [owner.map { .code($0, role) } ?? hidden]
  }
}
