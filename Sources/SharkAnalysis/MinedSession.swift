import SharkModel

extension Profile {
  /// The events that the scope and the steps left, with the stacks that were recorded.
  package var keptSeries: Series {
    var kept = series
    kept.events = series.events.selecting(events.map { Int($0.row) })
    return kept
  }

  /// The events in scope as a session of their own, with their mined stacks. Each site is a frame.
  package var minedSession: Session {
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

    var kept = keptSeries
    (kept.details, kept.events.details) = ([], [])
    kept.events.stacks = compact.events.map { mapped[$0.stack.index] }
    result.series = [kept]
    return result
  }
}
