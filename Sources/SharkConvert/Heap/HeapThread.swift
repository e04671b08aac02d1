import SharkModel
import SharkRuntimes

/// The heap of one process, from one `exec` to the next.
package final class ProcessHeap {
  var blocks = BlockTable()
  var liveBytes: Int64 = 0
  /// With what an allocator needs beside each block.
  package internal(set) var peakBytes: Int64 = 0
  /// Nodes by their parent and return address, which spares most lookups of a frame.
  fileprivate var shortcuts: [(parent: StackID, node: StackID, address: UInt64)] = []
  fileprivate var shortcutsAreOf: HeapThread.Epoch?
  private var clock = Nanoseconds.zero

  package init() {}

  /// Says that a block at this address will soon come or go.
  package func expect(_ address: UInt64) { blocks.prefetch(address) }

  /// Threads stamp their events a moment before they queue them. The queue's order is the true one, so times follow it.
  func tick(_ time: Nanoseconds) -> Nanoseconds {
    clock = max(time, clock + Nanoseconds(1))
    return clock
  }
}

/// A thread that allocates, with the stack that its agent last told of.
package final class HeapThread {
  /// A node stands for a return address only within one segment and one state of the address space.
  fileprivate struct Epoch: Equatable {
    let segment: Int
    let spaceVersion: UInt64
  }

  private struct Frame {
    let address: UInt64
    /// An evaluator's is that of its innermost Python frame.
    var node = StackID.absent
    /// How many of the thread's Python links stand in the stack of `node`.
    var linkCount: UInt32 = 0
  }

  package let entry: TaskEntry
  package let heap: ProcessHeap
  let id: ThreadID
  /// The block that it is resizing, whose address another thread may get before that call has returned.
  var resizing: (block: BlockTable.Block, isTemporary: Bool)?
  package var python = PythonHeapStack()
  package var tasks = HeapTaskStack()
  /// Its latest stack, from the root. Only the first `knownCount` have more than their addresses.
  private var frames: [Frame] = []
  private var knownCount = 0
  private var nodesAreOf: Epoch?

  private static let shortcutBits: UInt64 = 11

  package init(_ entry: TaskEntry, heap: ProcessHeap) {
    self.entry = entry
    self.heap = heap
    id = entry.thread.id
  }

  /// Keeps the outermost `depth` frames of its stack, or none where it has fewer, and returns whether it had them.
  @discardableResult
  package func keepFrames(_ depth: Int) -> Bool {
    let kept = depth <= frames.count ? depth : 0
    if kept < frames.count { frames.removeLast(frames.count - kept) }
    knownCount = min(knownCount, kept)
    return kept == depth
  }

  /// Adds `count` return addresses after the outermost `depth`.
  package func setFrames(_ addresses: (UInt64, UInt64, UInt64), count: Int, after depth: Int) {
    guard keepFrames(depth) else { return }
    frames.append(Frame(address: addresses.0))
    if count > 1 { frames.append(Frame(address: addresses.1)) }
    if count > 2 { frames.append(Frame(address: addresses.2)) }
  }

  func stack(in recorder: StackRecorder, segment: Int, python: PythonSplicer, tasks: TaskSplicer) -> StackID {
    let epoch = Epoch(segment: segment, spaceVersion: entry.process.space.version)
    if nodesAreOf != epoch { begin(epoch) }
    if let interpreter = entry.process.space.python { return stack(of: interpreter, in: recorder, splicer: python) }
    if let swift = entry.process.space.swift, let stack = stack(inTaskOf: swift, in: recorder, splicer: tasks) {
      return stack
    }
    var node = knownCount > 0 ? frames[knownCount - 1].node : .absent
    for index in knownCount..<frames.count {
      node = self.node(frames[index].address, under: node, in: recorder)
      frames[index].node = node
    }
    knownCount = frames.count
    return node
  }

  @inline(__always) private func node(_ address: UInt64, under parent: StackID, in recorder: StackRecorder) -> StackID {
    let hash = (address ^ UInt64(parent.rawValue) << 32) &* 0x9E37_79B9_7F4A_7C15
    let place = Int(truncatingIfNeeded: hash >> (64 - Self.shortcutBits))
    if heap.shortcuts[place].address != address || heap.shortcuts[place].parent != parent {
      heap.shortcuts[place] = (parent, intern(RuntimeAddress(address &- 1), under: parent, in: recorder), address)
    }
    return heap.shortcuts[place].node
  }

  /// Nil where the thread runs no task.
  private func stack(inTaskOf swift: MappedSwift, in recorder: StackRecorder, splicer: TaskSplicer) -> StackID? {
    guard let resumer = frames.dropLast().lastIndex(where: { swift.resumesTask(RuntimeAddress($0.address &- 1)) })
    else { return nil }
    let address = RuntimeAddress(frames[resumer + 1].address &- 1)
    if tasks.callers?.function != address {
      let space = entry.process.space
      let reading = tasks.reading
      if reading == nil && tasks.hasBeenTold { return nil }
      let function = TaskSplicer.RunningFunction(address: address, held: reading?.held ?? HeldContexts())
      let (callers, cause) = splicer.callers(of: function, from: reading, in: entry.process, recorder: recorder)
      let node = recorder.node(recorder.frames.frame(at: address, as: .awaited, in: space), under: callers)
      tasks.callers = HeapTaskStack.Callers(function: address, node: node, cause: cause)
    }
    guard let callers = tasks.callers else { return nil }
    splicer.countStack(lackingCallersFor: callers.cause)
    return frames[(resumer + 2)...].reduce(callers.node) { node($1.address, under: $0, in: recorder) }
  }

  /// No evaluator allocates while it is half entered, so each has a group of Python frames, or else they are unknown.
  private func stack(of interpreter: MappedPython, in recorder: StackRecorder, splicer: PythonSplicer) -> StackID {
    if let stack = splicedStack(of: interpreter, in: recorder, codes: splicer.codes) { return stack }
    let isWhole = frames.first.flatMap { entry.process.space.rule(at: RuntimeAddress($0.address &- 1)) }?.isOutermost
    let root = isWhole == true ? .absent : recorder.node(recorder.frames.cut(by: .unknown), under: .absent)
    let marker = recorder.node(recorder.frames.frame(for: splicer.unknownFrames), under: root)
    return frames.reduce(marker) { node($1.address, under: $0, in: recorder) }
  }

  private func splicedStack(of interpreter: MappedPython, in recorder: StackRecorder, codes: PythonCodeTable)
    -> StackID?
  {
    func intern(_ link: PythonLink, under parent: StackID) -> StackID? {
      switch codes.frame(of: link, in: interpreter) {
      case .frame(let frame): recorder.node(recorder.frames.frame(for: frame), under: parent)
      case .hidden: parent
      case .unknown: nil
      }
    }
    // The link after a group shows where that ends, so it must be unchanged too.
    let firstChanged = python.takeFirstChanged()
    while knownCount > 0 && frames[knownCount - 1].linkCount >= max(1, firstChanged) { knownCount -= 1 }
    var stack = knownCount > 0 ? frames[knownCount - 1].node : .absent
    var next = knownCount > 0 ? Int(frames[knownCount - 1].linkCount) : 0
    for index in knownCount..<frames.count {
      let address = frames[index].address
      stack = node(address, under: stack, in: recorder)
      if interpreter.isEvaluator(RuntimeAddress(address &- 1)) {
        guard next < python.linkCount, let end = python.addGroup(at: &next, under: stack, intern: intern) else {
          return nil
        }
        stack = end
      }
      frames[index] = Frame(address: address, node: stack, linkCount: UInt32(next))
      knownCount = index + 1
    }
    return next == python.linkCount ? stack : nil
  }

  private func begin(_ epoch: Epoch) {
    knownCount = 0
    python.forgetNodes()
    tasks.callers = nil
    nodesAreOf = epoch
    guard heap.shortcutsAreOf != epoch else { return }
    heap.shortcuts = Array(repeating: (.absent, .absent, 0), count: 1 << Self.shortcutBits)
    heap.shortcutsAreOf = epoch
  }

  /// A stack is whole only from a frame that has no caller.
  @inline(never) private func intern(_ address: RuntimeAddress, under parent: StackID, in recorder: StackRecorder)
    -> StackID
  {
    let space = entry.process.space
    // What the unwinder found above an address that is not code cannot be trusted.
    guard space[address] != nil else { return .absent }
    let isCut = !parent.exists && space.rule(at: address)?.isOutermost != true
    let caller = isCut ? recorder.node(recorder.frames.cut(by: .unknown), under: .absent) : parent
    return recorder.node(recorder.frames.frame(at: address, in: space), under: caller)
  }
}
