import SharkModel
import SharkRuntimes

/// The Python frames that a thread's heap agent last told of. Most stay from one allocation to the next, and so do
/// their nodes.
package struct PythonHeapStack {
  private struct Step {
    let link: PythonLink
    /// Its node under `parent`, once it has one.
    var parent = StackID.absent
    var node = StackID.absent
  }

  /// From the root, so each group starts with its entry.
  private var steps: [Step] = []
  private(set) var entryCount = 0

  private static let mostSteps = 4096

  /// Keeps the outermost `depth` links, or none where it has fewer, and then adds `link`.
  package mutating func keep(_ depth: Int, adding link: PythonLink?) {
    let hasThem = depth <= steps.count
    while steps.count > (hasThem ? depth : 0) {
      if steps.removeLast().link.isEntry { entryCount -= 1 }
    }
    guard let link, hasThem, steps.count < Self.mostSteps, link.isEntry || !steps.isEmpty else { return }
    steps.append(Step(link: link))
    if link.isEntry { entryCount += 1 }
  }

  mutating func forgetNodes() {
    for index in steps.indices { steps[index].node = .absent }
  }

  /// Interns the group that starts at `next`, and moves that on. `intern` gives nil for code that was never described.
  mutating func addGroup(at next: inout Int, under parent: StackID, intern: (PythonLink, StackID) -> StackID?)
    -> StackID?
  {
    var node = parent
    repeat {
      if !steps[next].node.exists || steps[next].parent != node {
        guard let interned = intern(steps[next].link, node) else { return nil }
        steps[next].parent = node
        steps[next].node = interned
      }
      node = steps[next].node
      next += 1
    } while next < steps.count && !steps[next].link.isEntry
    return node
  }
}
