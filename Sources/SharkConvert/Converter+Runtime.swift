import SharkModel
import SharkPerf
import SharkUnwind

/// A frame that a runtime has named, such as a line of a Java method.
package final class NamedFrame {
  package let location: SourceLocation
  var id = (segment: -1, frame: FrameID.absent)

  package init(_ location: SourceLocation) { self.location = location }

  package convenience init(marker name: String) { self.init(SourceLocation(Function(name: name, kind: .marker))) }
}

package enum AgentCoverage {
  case none, userTime, allTime

  func includes(kernel isInKernel: Bool) -> Bool { self == .allTime || (self == .userTime && !isInKernel) }
}

/// The native frames that a thread of a runtime was in.
package struct NativeFrames {
  /// From the leaf, up to the first in generated code.
  fileprivate let frames: [UnwoundFrame]
  fileprivate let entry: TaskTable.Entry
  /// Whether they reach the thread's start, so that it was in no generated code.
  package let isWhole: Bool
  package let reachesGeneratedCode: Bool
}

/// Events whose stacks a runtime has walked itself. A stack holds until `segment` changes.
extension Converter {
  package var wantsEvents: Bool { isKeeping && limitedCount < limit }

  package func stack(_ frame: NamedFrame, under parent: StackID) -> StackID {
    stacks.node(stacks.frames.frame(for: frame), under: parent)
  }

  package var truncatedRoot: StackID { stacks.node(stacks.frames.cut, under: .absent) }

  package func unwind(
    _ task: TaskID, signalContext: UnsafeRawBufferPointer, stack: UnsafeRawBufferPointer, at time: Nanoseconds
  ) -> NativeFrames {
    let (entry, registers) = (tasks.entry(for: task, at: time), Registers(signalContext: signalContext))
    var unwinder = Unwinder()
    unwinder.unwind(
      registers, stack: StackCopy(start: registers[.stackPointer] ?? 0, bytes: stack), in: entry.process.space)
    let frames = Array(
      unwinder.frames.prefix { if case .jit = entry.process.space[$0.address] { false } else { true } })
    let isCalled = frames.count < unwinder.frames.count
    return NativeFrames(
      frames: frames, entry: entry, isWhole: unwinder.isWhole && !isCalled, reachesGeneratedCode: isCalled)
  }

  package func stack(_ native: NativeFrames, under parent: StackID) -> StackID {
    native.frames.reversed().reduce(parent) {
      stacks.node(stacks.frames.frame(at: $1.address, in: native.entry.process.space), under: $0)
    }
  }

  package func threadID(of task: TaskID, at time: Nanoseconds) -> ThreadID {
    tasks.entry(for: task, at: time).thread.id
  }

  /// Adds a row to the recording's first series.
  package func add(
    _ stack: StackID, count: Int, weight: Int64, of thread: ThreadID, cpu: Int32 = -1, at time: Nanoseconds
  ) {
    samples.add(to: 0, stack, count: count, weight: weight, thread: thread, cpu: cpu, at: tasks.table.elapsed(at: time))
  }

  package func add(
    object serial: UInt64, of className: String, size: Int64, stack: StackID, by thread: HeapThread,
    at time: Nanoseconds
  ) {
    heap?.allocate(serial, size: size, stack: stack, by: thread, at: time, className: log.text(className))
  }

  /// With `isNew`, a thread that no record has told of is taken on.
  package func describe(_ task: TaskID, name: String?, coverage: AgentCoverage, isNew: Bool, at time: Nanoseconds) {
    guard let thread = (isNew ? tasks.entry(for: task, at: time) : tasks.table.liveOrJustEnded(task))?.thread else {
      return
    }
    thread.agentCoverage = coverage
    guard let name else { return }
    (thread.record.name, thread.hasOwnName) = (name, true)
    tasks.table.touch(thread)
  }
}
