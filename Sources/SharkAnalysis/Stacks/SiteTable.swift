import SharkModel

/// One level of a stack as analysis sees it: a frame's own function, or one that is inlined there.
package struct Site: Sendable {
  package var function: FunctionID
  package var file = FileID.absent
  package var line: UInt32 = 0
  /// The recorded frame; absent for a marker.
  package var frame = FrameID.absent
}

/// The sites of a session. They extend its frames: site N is the outermost function of frame N, and inlined ones follow
/// after all of those. So where nothing is inlined, the session's stack tree serves as it is.
package struct SiteTable: Sendable {
  package let catalog: FunctionCatalog
  package private(set) var sites: [Site] = []
  /// For each frame, the sites that are inlined there.
  private var inlined: [Range<UInt32>] = []
  private var noStack = FrameID.absent

  package init(_ session: Session, showsInlined: Bool = true) {
    var listed = session.names.functions
    let fallbacks = session.frames.ids.map {
      session.names[$0].isEmpty ? listed.add(Self.fallback(for: session.frames[$0], in: session)) : .absent
    }
    let missing = listed.add(.noStack)
    catalog = FunctionCatalog(listed)

    var extra: [Site] = []
    sites.reserveCapacity(session.frames.count + 1)
    for frame in session.frames.ids {
      var chain = session.names[frame]
      // `[async]` stands before its frame's own function, which is not inlined.
      if !showsInlined { chain = chain.prefix(chain.first.map { listed[$0.function].kind } == .marker ? 2 : 1) }
      let found = chain.lazy.map { [catalog] in
        Site(function: catalog[listed: $0.function], file: $0.file, line: $0.line, frame: frame)
      }
      sites.append(found.first ?? Site(function: catalog[listed: fallbacks[frame.index]], frame: frame))
      let start = UInt32(session.frames.count + extra.count)
      extra += found.dropFirst()
      inlined.append(start..<UInt32(session.frames.count + extra.count))
    }
    sites += extra
    noStack = FrameID(sites.count)
    sites.append(Site(function: catalog[listed: missing]))
  }

  /// The sites from this one on are inlined.
  var frameCount: Int { inlined.count }

  package subscript(id: FrameID) -> Site { sites[id.index] }
  package func function(at id: FrameID) -> Function { catalog.functions[sites[id.index].function] }

  /// What to call a frame that has no name.
  static func fallback(for frame: Frame, in session: Session) -> Function {
    switch frame.kind {
    case .cut: .truncated
    case .code: .unnamed(in: session.images[frame.image].library, at: frame.address)
    case .kernel: .unknown(in: .kernel)
    case .generated: .unknown(in: .jit)
    case .name: .unknown(in: nil)
    }
  }

  /// The session's stacks with their inlined functions. A joined stack is whole, unless `isExact` asks to see its cut.
  func expand(_ session: Session, isExact: Bool) throws(Failure) -> Expansion {
    let isCut = session.frames.map { $0.kind == .cut }
    guard sites.count > session.frames.count + 1 || isCut.contains(true) else {
      return Expansion(tree: session.stacks, mapped: nil, noStack: noStack)
    }
    var (tree, mapped) = (StackTree<Frame>(), [StackID]())
    let count = session.stacks.nodes.reduce(1) { $0 + 1 + inlined[$1.label.index].count }
    guard count <= min(Limits.tableEntries, max(Limits.freeInlinedFrames, session.stacks.count * Limits.inliningRatio))
    else {
      throw Failure("the inlined functions make \(count.grouped) frames, which is too many.", "Give --no-inline.")
    }
    tree.nodes.reserveCapacity(count)
    mapped.reserveCapacity(session.stacks.count)
    for node in session.stacks.nodes {
      var result = node.parent.exists ? mapped[node.parent.index] : .absent
      if !isCut[node.label.index] {
        result = tree.add(node.label, under: result)
        for site in inlined[node.label.index] { result = tree.add(FrameID(rawValue: site), under: result) }
      } else if isExact || !result.exists {
        result = tree.add(node.label, under: .absent)
      }
      mapped.append(result)
    }
    return Expansion(tree: tree, mapped: mapped, noStack: noStack)
  }
}

/// A session's stack tree with sites as its labels, which all queries of it can share.
struct Expansion: Sendable {
  let tree: StackTree<Frame>
  /// The node of each recorded stack; nil where that is the same.
  let mapped: [StackID]?
  let noStack: FrameID

  func list(of stacks: [StackID]) -> StackList {
    var list = StackList(
      tree: tree, leaves: mapped.map { mapped in stacks.map { $0.exists ? mapped[$0.index] : $0 } } ?? stacks)
    if stacks.contains(.absent) {
      let marker = list.tree.add(noStack, under: .absent)
      list.leaves = list.leaves.map { $0.exists ? $0 : marker }
    }
    return list
  }
}

/// The stack of each of a list of events. Its labels are sites, and equal stacks need not be the same node.
package struct StackList: Sendable {
  package var tree: StackTree<Frame>
  /// Absent where mining has dropped the event.
  package var leaves: [StackID]
}
