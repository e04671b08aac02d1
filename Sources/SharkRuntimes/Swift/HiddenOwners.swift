import SharkModel

/// Names the functions that a running parent task hides from its children, by the parent's own samples. If a child is seen
/// before and after such a sample, then the function that has it was on that sample's stack.
package struct HiddenOwners {
  private struct Task: Hashable {
    let process: ProcessID
    let id: UInt32
  }

  /// By parent.
  private var sought: [Task: Set<AwaitChain.Owner>] = [:]
  /// By child.
  private var found: [Task: UInt64] = [:]
  private var count = 0

  /// Nothing tells when a task ends, so all are forgotten at this many.
  private static let mostOwners = 1 << 14

  package init() {}

  /// An address in that function. Nil until the parent has had a sample since this was first asked.
  package mutating func address(of owner: AwaitChain.Owner, in process: ProcessID) -> UInt64? {
    if let known = found[Task(process: process, id: owner.child)] { return known }
    if count >= Self.mostOwners { self = HiddenOwners() }
    if sought[Task(process: process, id: owner.parent), default: []].insert(owner).inserted { count += 1 }
    return nil
  }

  /// `functions` gives an address in each function of the task, from its first.
  package mutating func noteSample(ofTask id: UInt32, in process: ProcessID, functions: () -> [UInt64]) {
    guard let owners = sought.removeValue(forKey: Task(process: process, id: id)) else { return }
    let addresses = functions()
    for owner in owners where owner.depth < addresses.count {
      found[Task(process: process, id: owner.child)] = addresses[owner.depth]
    }
  }
}
