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
  struct Sighting: Equatable {
    let thread: ThreadID
    let node: StackID
    let stackPointer: UInt64
  }

  /// How a stack was seen.
  enum Source {
    case sample
    /// Read from the target's memory some time after a sample, so that it may be a mix of old and new frames.
    /// It is verified where the machine code shows that there is no other way to the cut.
    case lateReading(isVerified: Bool)
  }

  private(set) var sightings: [Sighting] = []
  private(set) var lateSightings: [(sighting: Sighting, isVerified: Bool)] = []
  private(set) var cuts: [Place: StackID]
  /// For each node, the place in `sightings` of its first. Most nodes have no other, and stay out of the hash table.
  private var firstSightings: [ID<Sighting>] = []
  private var known = IndexMap()
  private var knownLate = IndexMap()
  private var ended: Set<ThreadID> = []
  private var countAfterPruning = 0

  init(cuts: [Place: StackID] = [:]) { self.cuts = cuts }

  var count: Int { sightings.count + lateSightings.count }

  mutating func add(_ sighting: Sighting, from source: Source) {
    var key: UInt64 {
      (IndexMap.key(sighting.thread.rawValue, sighting.node.rawValue) &* 0xD6E8_FEB8_6659_FD93) ^ sighting.stackPointer
    }
    switch source {
    case .sample:
      while firstSightings.count <= sighting.node.index { firstSightings.append(.absent) }
      let first = firstSightings[sighting.node.index]
      if !first.exists {
        firstSightings[sighting.node.index] = sightings.add(sighting)
      } else if sightings[first] != sighting, known.insert(key, orUse: UInt32(sightings.count)) == sightings.count {
        sightings.append(sighting)
      }
    case .lateReading(let isVerified):
      let index = Int(knownLate.insert(key, orUse: UInt32(lateSightings.count)))
      if index == lateSightings.count { lateSightings.append((sighting, false)) }
      if isVerified { lateSightings[index].isVerified = true }
    }
  }

  /// An ended thread gets no more cuts, so it needs only the sightings of the frames that it was cut at.
  /// The rest go whenever the evidence has doubled, which keeps the cost of that in proportion.
  mutating func forget(_ threads: [ThreadID], in tree: StackTree<Frame>) {
    ended.formUnion(threads)
    guard !ended.isEmpty, count > 2 * countAfterPruning else { return }
    let cutFrames = Set(cuts.keys.map { IndexMap.key($0.thread.rawValue, $0.frame.rawValue) })
    func isNeeded(_ sighting: Sighting) -> Bool {
      !ended.contains(sighting.thread)
        || cutFrames.contains(IndexMap.key(sighting.thread.rawValue, tree[sighting.node].label.rawValue))
    }
    var pruned = JoinEvidence(cuts: cuts)
    for sighting in sightings where isNeeded(sighting) { pruned.add(sighting, from: .sample) }
    for (sighting, isVerified) in lateSightings where isNeeded(sighting) {
      pruned.add(sighting, from: .lateReading(isVerified: isVerified))
    }
    pruned.countAfterPruning = pruned.count
    self = pruned
  }

  /// The node at which stacks that end at `place` are rooted.
  mutating func cut(at place: Place, make: () -> StackID) -> StackID {
    if let node = cuts[place] { return node }
    let node = make()
    cuts[place] = node
    return node
  }
}
