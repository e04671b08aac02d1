import SharkModel

extension Profile {
  /// The rows that the scope and the steps left, with the stacks that were recorded.
  var keptSeries: Series {
    var kept = series
    kept.events = series.events.selecting(events.map { Int($0.row) })
    return kept
  }

  /// The events in scope, summed by thread and stack, as a session of their own with the mined stacks.
  package func summedSession() throws(Failure) -> Session {
    let summed = try meeting(Needs(by: [.thread], weights: series.columns))
    var (result, leaves) = summed.minedStacks()
    var kept = summed.keptSeries
    kept.details = []
    kept.events.details = []
    kept.events.stacks = leaves
    result.series = [kept]
    return result
  }

  /// A session with the mined stacks, and a series with no events; and the events in scope, which refer to those stacks.
  package func minedEvents() throws(Failure) -> (session: Session, blocks: [EventBlock]) {
    var (result, leaves) = minedStacks()
    result.series = [series.emptied]
    var renumbered = IndexMap()
    for (event, leaf) in zip(events, leaves) {
      _ = renumbered.insert(UInt64(series.events.stacks[Int(event.row)].rawValue), orUse: leaf.rawValue)
    }
    let blocks = try stream().blocks.map { [renumbered] block in
      block.changing { $0.stacks = $0.stacks.map { StackID(rawValue: renumbered[UInt64($0.rawValue)] ?? .max) } }
    }
    return (result, blocks)
  }

  /// The session with only the mined stacks, in which each site is a frame; and the stack of each event.
  private func minedStacks() -> (session: Session, leaves: [StackID]) {
    let compact = keeping(events)
    var result = session
    (result.frames, result.names) = ([], NameTable())
    (result.names.functions, result.names.files) = (sites.catalog.functions, session.names.files)
    var frameIDs = [FrameID](repeating: .absent, count: sites.sites.count)
    var builder = StackTreeBuilder<Frame>(capacity: compact.tree.count)
    var mapped: [StackID] = []
    for node in compact.tree.nodes {
      if !frameIDs[node.label.index].exists {
        let site = sites[node.label]
        let isMarker = sites.function(at: node.label).kind == .marker
        frameIDs[node.label.index] = result.frames.add(isMarker ? Frame(.name) : session.frames[site.frame])
        result.names.assign(
          [NameTable.Location(function: site.function, file: site.file, line: site.line)],
          to: frameIDs[node.label.index])
      }
      mapped.append(
        builder.intern(frameIDs[node.label.index], under: node.parent.exists ? mapped[node.parent.index] : .absent))
    }
    result.stacks = builder.tree
    return (result, compact.events.map { mapped[$0.stack.index] })
  }
}
