import SharkModel

/// What the stacks of one segment show about the frames above each cut.
struct JoinEvidence {
  /// A frame on a thread's stack. Two stacks that share one probably share all that is above it.
  struct Place: Hashable {
    let thread: ThreadID
    let frame: FrameID
    /// Zero where it is unknown; such a place stands for the frame at any height.
    let stackPointer: UInt64
  }

  /// A stack node that was seen at a place.
  struct Sighting {
    let thread: ThreadID
    let node: StackID
    let stackPointer: UInt64
  }

  private(set) var sightings: [Sighting] = []
  /// Read from the target's memory some time after a sample. They can object to a join, but not support one.
  private(set) var lateSightings: [Sighting] = []
  private(set) var cuts: [Place: StackID] = [:]
  private var known = IndexMap()

  var count: Int { known.count }

  mutating func add(_ sighting: Sighting, isLate: Bool) {
    let key =
      (IndexMap.key(sighting.thread.rawValue, sighting.node.rawValue) &* 0xD6E8_FEB8_6659_FD93) ^ sighting.stackPointer
      ^ (isLate ? 1 : 0)
    let next = UInt32(known.count)
    guard known.insert(key, orUse: next) == next else { return }
    if isLate { lateSightings.append(sighting) } else { sightings.append(sighting) }
  }

  /// The node at which stacks that end at `place` are rooted.
  mutating func cut(at place: Place, make: () -> StackID) -> StackID {
    if let node = cuts[place] { return node }
    let node = make()
    cuts[place] = node
    return node
  }
}
