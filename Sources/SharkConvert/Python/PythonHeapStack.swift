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
  private var firstChanged = Int.max

  var linkCount: Int { steps.count }

  private static let mostSteps = 4096

  /// Keeps the outermost `depth` links, or none where it has fewer, and then adds `link`.
  package mutating func keep(_ depth: Int, adding link: PythonLink?) {
    let hasThem = depth <= steps.count
    let kept = hasThem ? depth : 0
    steps.removeLast(steps.count - kept)
    firstChanged = min(firstChanged, kept)
    guard let link, hasThem, steps.count < Self.mostSteps, link.isEntry || !steps.isEmpty else { return }
    steps.append(Step(link: link))
  }

  /// The outermost link that has come or gone since the last call, or `Int.max`.
  mutating func takeFirstChanged() -> Int { exchange(&firstChanged, with: .max) }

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
