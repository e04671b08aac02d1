/// The new IDs of what a series' events refer to. A table that is nil stays as it is.
package struct Renumbering: Sendable {
  package var threads: [ThreadID]?
  package var stacks: [StackID]?
  package var texts: [ID<String>]?

  package init(threads: [ThreadID]? = nil, stacks: [StackID]? = nil, texts: [ID<String>]? = nil) {
    self.threads = threads
    self.stacks = stacks
    self.texts = texts
  }

  fileprivate func apply(to table: inout EventTable, details: [DetailColumn]) {
    if let threads { table.threads = table.threads.map { threads[$0.index] } }
    if let stacks { table.stacks = table.stacks.map { $0.exists ? stacks[$0.index] : $0 } }
    for (index, detail) in details.enumerated() {
      if detail.kind == .stack, let stacks { Self.renumber(&table.details[index], by: stacks) }
      if detail.kind == .text, let texts { Self.renumber(&table.details[index], by: texts) }
    }
  }

  private static func renumber<Element>(_ values: inout [Int64], by ids: [ID<Element>]) {
    for row in values.indices where values[row] != .unknown { values[row] = Int64(ids[Int(values[row])].rawValue) }
  }

  fileprivate func apply(to census: inout Census) {
    if let threads {
      for index in census.threads.indices { census.threads[index].thread = threads[census.threads[index].thread.index] }
    }
    if let stacks { census.stacks = census.stacks.map { $0.exists ? stacks[$0.index] : $0 } }
    if let texts { census.names = Set(census.names.map { Int64(texts[Int($0)].rawValue) }) }
  }

  fileprivate func apply(to bounds: inout EventBlock.Bounds) {
    guard let range = threads?[bounds.threads.lowerBound.index...bounds.threads.upperBound.index],
      let first = range.min(), let last = range.max()
    else { return }
    bounds.threads = first...last
  }
}

extension Series {
  /// Stored events are renumbered as they are read.
  package mutating func renumber(by renumbering: Renumbering) {
    renumbering.apply(to: &events, details: details)
    renumbering.apply(to: &stored.census)
    stored.blocks = stored.blocks.map { [details] block in
      var changed = block.changing { renumbering.apply(to: &$0, details: details) }
      renumbering.apply(to: &changed.bounds)
      return changed
    }
  }
}
