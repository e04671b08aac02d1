import SharkModel

/// Where and why a series' truncated stacks stop.
package struct Truncation: Sendable {
  package let cause: Frame.Cause
  /// That of the outermost frame that is known.
  package let library: Library?
  package fileprivate(set) var samples: Int64 = 0
  /// The function in which most of them stop.
  package fileprivate(set) var function: Function
  /// Whether the known part of most is already longer than the kernel's chain of frame pointers.
  package var outgrowsKernelChain: Bool { deepSamples * 2 > samples }
  fileprivate var deepSamples: Int64 = 0

  /// The default of kernel.perf_event_max_stack.
  private static let kernelChainLength: Int32 = 127

  private struct Key: Hashable {
    let cause: Frame.Cause
    let library: Library?
  }

  /// One for each cause and library, the most frequent first.
  package static func all(in series: Series, of session: Session) -> [Truncation] {
    let isScripted = session.names.functions.map { $0.library?.kind == .python || $0 == .unknownPythonFrames }
    let hasScripts = isScripted.contains(true)
    func isNative(_ frame: FrameID) -> Bool {
      !hasScripts || session.names[frame].first.map { isScripted[$0.function.index] } != true
    }
    // For each stack: its root, the first native frame under that, and its depth.
    var tops: [(root: StackID, second: StackID, depth: Int32)] = []
    tops.reserveCapacity(session.stacks.count)
    for (index, node) in session.stacks.nodes.enumerated() {
      guard node.parent.exists else {
        tops.append((StackID(index), .absent, 0))
        continue
      }
      let above = tops[node.parent.index]
      let second = above.second.exists || !isNative(node.label) ? above.second : StackID(index)
      tops.append((above.root, second, above.depth + 1))
    }

    var byPlace: [StackID: (samples: Int64, deep: Int64)] = [:]
    let census = series.census
    for (stack, count) in zip(census.stacks, census.stackSamples) where stack.exists {
      let top = tops[stack.index]
      guard top.second.exists, session.frames[session.stacks[top.root].label].kind == .cut else { continue }
      byPlace[top.second, default: (0, 0)].samples += count
      if top.depth >= kernelChainLength { byPlace[top.second, default: (0, 0)].deep += count }
    }

    var found: [Key: Truncation] = [:]
    var byFunction: [Function: Int64] = [:]
    for (place, count) in byPlace.sorted(by: { $0.key < $1.key }) {
      let frame = session.stacks[place].label
      let function =
        session.names[frame].first.map { session.names.functions[$0.function] }
        ?? SiteTable.fallback(for: session.frames[frame], in: session)
      let cause = session.frames[session.stacks[tops[place.index].root].label].cause
      let key = Key(cause: cause, library: function.library)
      var truncation = found[key] ?? Truncation(cause: cause, library: function.library, function: function)
      truncation.samples += count.samples
      truncation.deepSamples += count.deep
      byFunction[function, default: 0] += count.samples
      if byFunction[function, default: 0] > byFunction[truncation.function, default: 0] {
        truncation.function = function
      }
      found[key] = truncation
    }
    return found.values.sorted { ($1.samples, $0.function.name) < ($0.samples, $1.function.name) }
  }
}
