import SharkModel
import SharkUnwind

/// Turns unwound frames into the nodes of one segment's stack tree, and keeps the evidence for its joins.
final class StackRecorder {
  /// A thread's previous stack, from the root. Most of the next one is the same, and needs no lookups.
  private struct Trail {
    var spaceVersion = -1
    var root = StackID.absent
    var lastLateRound = -1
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

  /// `unwound` runs from the leaf. A late stack was read some time after its sample, and is only evidence.
  @discardableResult
  func add(
    _ unwound: [UnwoundFrame], isWhole: Bool, thread: ThreadID, in space: AddressSpace,
    source: JoinEvidence.Source = .sample
  )
    -> StackID
  {
    guard let top = unwound.last else { return .absent }
    var (node, isLate) = (StackID.absent, true)
    if case .sample = source { isLate = false }
    if !isWhole {
      let place = JoinEvidence.Place(
        thread: thread, frame: frames.frame(at: top.address, in: space), stackPointer: top.stackPointer)
      node = evidence.cut(at: place) { [frames] in builder.tree.add(frames.cut, under: .absent) }
    }
    var trail = (isLate ? nil : trails.removeValue(forKey: thread)) ?? Trail()
    let isComparable = trail.spaceVersion == space.version && trail.root == node
    let shared = isComparable ? zip(trail.steps, unwound.reversed()).prefix { $0.frame == $1 }.count : 0
    (trail.spaceVersion, trail.root) = (space.version, node)
    trail.steps.removeLast(trail.steps.count - shared)
    node = trail.steps.last?.node ?? node
    for frame in unwound.reversed().dropFirst(shared) {
      node = builder.intern(frames.frame(at: frame.address, in: space), under: node)
      evidence.add(JoinEvidence.Sighting(thread: thread, node: node, stackPointer: frame.stackPointer), from: source)
      trail.steps.append((frame, node))
    }
    if !isLate { trails[thread] = trail }
    return node
  }

  /// The stack that the thread's return addresses make. It is whole only from a frame that has no caller.
  func stack(of thread: HeapThread, segment: Int) -> StackID {
    let now = (segment, thread.space.version)
    if thread.nodesAreOf != now {
      (thread.knownCount, thread.nodesAreOf) = (0, now)
      if thread.heap.shortcutsAreOf != now {
        (thread.heap.shortcuts, thread.heap.shortcutsAreOf) = (
          Array(repeating: (.absent, .absent, 0), count: 2048), now
        )
      }
    }
    var node = thread.knownCount > 0 ? thread.frames[thread.knownCount - 1].node : .absent
    for index in thread.knownCount..<thread.frames.count {
      let address = thread.frames[index].address
      let place = Int(truncatingIfNeeded: ((address ^ UInt64(node.rawValue) << 32) &* 0x9E37_79B9_7F4A_7C15) >> 53)
      if thread.heap.shortcuts[place].address != address || thread.heap.shortcuts[place].parent != node {
        thread.heap.shortcuts[place] = (
          node, self.node(at: RuntimeAddress(address &- 1), under: node, in: thread.space), address
        )
      }
      node = thread.heap.shortcuts[place].node
      thread.frames[index].node = node
    }
    thread.knownCount = thread.frames.count
    return node
  }

  @inline(never) private func node(at address: RuntimeAddress, under parent: StackID, in space: AddressSpace) -> StackID
  {
    // What the unwinder found above an address that is not code cannot be trusted.
    guard space[address] != nil else { return .absent }
    let isCut = !parent.exists && space.rule(at: address)?.isOutermost != true
    return builder.intern(
      frames.frame(at: address, in: space), under: isCut ? builder.intern(frames.cut, under: .absent) : parent)
  }

  func node(_ frame: FrameID, under parent: StackID) -> StackID { builder.intern(frame, under: parent) }

  /// `chain` runs from the leaf.
  func add(kernelChain chain: UnsafeBufferPointer<UInt64>, under caller: StackID) -> StackID {
    chain.indices.reversed().reduce(caller) { node, index in
      builder.intern(frames.kernelFrame(at: RuntimeAddress(index == 0 ? chain[index] : chain[index] &- 1)), under: node)
    }
  }

  /// A user stack of the segment before, with its joins, in this one.
  func carry(_ stack: StackID, from old: StackRecorder, joins: [StackID: StackID], images: [ImageID: LoadedImage])
    -> StackID
  {
    var (path, node) = ([FrameID](), stack)
    while node.exists {
      path.append(old.tree[node].label)
      node = joins[node] ?? old.tree[node].parent
    }
    return path.reversed().reduce(.absent) {
      builder.intern(frames.carry($1, from: old.frames, images: images), under: $0)
    }
  }

  /// True once a round for each thread.
  func mayReadLate(_ thread: ThreadID, round: Int) -> Bool {
    defer { trails[thread, default: Trail()].lastLateRound = round }
    return trails[thread]?.lastLateRound != round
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
    evidence.cuts.isEmpty ? [] : JoinSolver.joins(in: builder.tree, cutFrame: frames.cut, evidence: evidence)
  }
}
