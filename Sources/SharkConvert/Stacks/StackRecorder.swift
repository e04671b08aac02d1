import SharkModel
import SharkUnwind

/// Interns unwound frames as the nodes of one segment's stack tree, and keeps the evidence for its joins.
final class StackRecorder {
  /// A thread's previous stack, from the root. Most of the next one is the same, and needs no lookups.
  private final class Trail {
    var spaceVersion: UInt64?
    var root = StackID.absent
    var lastLateRound = -1
    /// It ends before the first frame in JIT code, where the same address may be another function's by now.
    var steps: [(frame: UnwoundFrame, node: StackID)] = []
  }

  let frames: FrameTable
  private var builder = StackTreeBuilder<Frame>()
  private var evidence = JoinEvidence()
  private var trails: [ThreadID: Trail] = [:]
  private var flushedCount = 0

  init(frames: FrameTable) { self.frames = frames }

  var tree: StackTree<Frame> { builder.tree }
  /// A measure of its memory, in table entries.
  var size: Int { builder.tree.count + evidence.count + 4 * frames.count }

  func add(_ stack: UnwoundStack, of entry: TaskEntry) -> StackID {
    let unwound = stack.frames
    guard let top = unwound.last else { return .absent }
    let thread = entry.thread.id
    let space = entry.process.space
    var node = StackID.absent
    if let cause = stack.causeOfCut {
      let place = JoinEvidence.Place(
        thread: thread, frame: frames.frame(at: top.address, in: space), stackPointer: top.stackPointer)
      node = evidence.cut(at: place) { [frames] in builder.tree.add(frames.cut(by: cause), under: .absent) }
    }
    let trail = trail(of: thread)
    let comparable =
      trail.spaceVersion == space.version && trail.root == node ? min(trail.steps.count, unwound.count) : 0
    var shared = 0
    while shared < comparable && trail.steps[shared].frame == unwound[unwound.count - 1 - shared] { shared += 1 }
    trail.spaceVersion = space.version
    trail.root = node
    trail.steps.removeLast(trail.steps.count - shared)
    node = trail.steps.last?.node ?? node
    var isLasting = true
    for index in (0..<unwound.count - shared).reversed() {
      let frame = unwound[index]
      let id = frames.frame(at: frame.address, in: space)
      node = builder.intern(id, under: node)
      evidence.add(JoinEvidence.Sighting(thread: thread, node: node, stackPointer: frame.stackPointer), from: .sample)
      isLasting = isLasting && !frames.isInJITCode(id)
      if isLasting { trail.steps.append((frame, node)) }
    }
    return node
  }

  func add(_ reading: LateReading, of entry: TaskEntry) {
    let space = entry.process.space
    var node = StackID.absent
    for frame in reading.frames.reversed() {
      node = builder.intern(frames.frame(at: frame.address, in: space), under: node)
      let sighting = JoinEvidence.Sighting(thread: entry.thread.id, node: node, stackPointer: frame.stackPointer)
      evidence.add(sighting, from: .lateReading(isVerified: reading.isVerified))
    }
  }

  /// A stack in a Swift task, under the node of its awaiting callers. `stack` ends with the running async function, or is
  /// cut below that.
  func add(_ stack: UnwoundStack, awaitedBy callers: StackID, in space: AddressSpace) -> StackID {
    guard let top = stack.frames.last else { return .absent }
    // All tasks run at the same height of a thread's stack, so only a stack with the same awaiting callers can complete
    // another. Each chain of callers therefore counts as a thread of its own.
    let witness = ThreadID(rawValue: callers.rawValue | 1 << 31)
    var below = stack.frames[...]
    var node: StackID
    if let cause = stack.causeOfCut {
      let place = JoinEvidence.Place(
        thread: witness, frame: frames.frame(at: top.address, in: space), stackPointer: top.stackPointer)
      node = evidence.cut(at: place) { [frames] in builder.tree.add(frames.cut(by: cause), under: .absent) }
    } else {
      node = builder.intern(frames.frame(at: top.address, as: .awaited, in: space), under: callers)
      below.removeLast()
    }
    for frame in below.reversed() {
      node = builder.intern(frames.frame(at: frame.address, in: space), under: node)
      evidence.add(JoinEvidence.Sighting(thread: witness, node: node, stackPointer: frame.stackPointer), from: .sample)
    }
    return node
  }

  func node(_ frame: FrameID, under parent: StackID) -> StackID { builder.intern(frame, under: parent) }

  /// `chain` runs from the leaf.
  func add(kernelChain chain: UnsafeBufferPointer<UInt64>, under caller: StackID) -> StackID {
    chain.indices.reversed().reduce(caller) { node, index in
      let address = RuntimeAddress(index == 0 ? chain[index] : chain[index] &- 1)
      return builder.intern(frames.kernelFrame(at: address), under: node)
    }
  }

  /// A stack of the segment before, with its joins, in this one.
  func carry(_ stack: StackID, from old: StackRecorder, joins: [StackID: StackID]) -> StackID {
    var path: [FrameID] = []
    var node = stack
    while node.exists {
      path.append(old.tree[node].label)
      node = joins[node] ?? old.tree[node].parent
    }
    return path.reversed().reduce(.absent) { builder.intern(frames.carry($1, from: old.frames), under: $0) }
  }

  /// True once a round for each thread.
  func mayReadLate(_ thread: ThreadID, round: Int) -> Bool {
    exchange(&trail(of: thread).lastLateRound, with: round) != round
  }

  func forget(_ threads: [ThreadID]) {
    for thread in threads { trails[thread] = nil }
    evidence.forget(threads, in: builder.tree)
  }

  func takeNewNodes() -> [StackNode<Frame>] {
    defer { flushedCount = builder.tree.count }
    return Array(builder.tree.nodes[flushedCount...])
  }

  var joins: [Join] {
    evidence.cuts.isEmpty ? [] : JoinSolver.joins(in: builder.tree, cutFrames: frames.cutFrames, evidence: evidence)
  }

  private func trail(of thread: ThreadID) -> Trail {
    if let known = trails[thread] { return known }
    let trail = Trail()
    trails[thread] = trail
    return trail
  }
}
