import SharkModel

/// A profile's events, a run at a time. Many long runs have more sums of a stack in a run than memory should hold, so
/// those are read again whenever they are asked for.
struct RunEvents {
  private enum Storage {
    case held([[Profile.Event]])
    case stored(EventStream, blocks: [[Int]], runOfThread: [Int])
  }

  private let profile: Profile
  private let storage: Storage

  /// What the profile should be summed by, so that it has no more than `mostHeld` sums for the sake of its runs.
  static func needs(of session: Session, mostHeld: Int) -> Needs {
    let counts = session.series.map { min($0.eventCount, $0.census.stacks.count * session.runs.count) }
    return Needs(by: counts.allSatisfy { $0 <= mostHeld } ? [.run] : [])
  }

  init(_ profile: Profile) throws(Failure) {
    self.profile = profile
    guard profile.sums?.needs.keys.contains(.run) == false else {
      storage = .held(Self.split(profile))
      return
    }
    let stream = try profile.stream()
    let runOfThread = profile.session.runOfThread
    var threads = profile.session.runs.map { _ in ClosedRange<ThreadID>?.none }
    for (thread, run) in zip(profile.session.threads.ids, runOfThread) {
      threads[run] = (threads[run]?.lowerBound ?? thread)...thread
    }
    let blocks = threads.map { own in
      stream.blocks.indices.filter { own?.overlaps(stream.blocks[$0].bounds.threads) == true }
    }
    storage = .stored(stream, blocks: blocks, runOfThread: runOfThread)
  }

  private static func split(_ profile: Profile) -> [[Profile.Event]] {
    var events = profile.session.runs.map { _ in [Profile.Event]() }
    let runs = profile.values(of: .run)
    for event in profile.events { events[Int(runs[Int(event.row)])].append(event) }
    return events
  }

  /// Only their stacks and weights have a meaning. `column` is the profile's own, or the count.
  func events(of run: Int, by column: WeightColumn) throws(Failure) -> [Profile.Event] {
    switch storage {
    case .held(let events):
      guard column != profile.column else { return events[run] }
      let weight = profile.weight(column)
      return events[run].map { Profile.Event(row: $0.row, stack: $0.stack, weight: weight($0)) }
    case .stored(let stream, let blocks, let runOfThread):
      let own = blocks[run].map { index in
        stream.blocks[index].changing { table in
          table.keepRows { [threads = table.threads] in runOfThread[threads[$0].index] == run }
        }
      }
      let sums = try Sums(of: own, series: profile.series, in: profile.session, needs: Needs(weights: [column]))
      let weights = profile.series.holding(sums.table).weights(in: column) ?? []
      return zip(sums.table.stacks, weights).map { Profile.Event(row: 0, stack: stream.leaf(of: $0), weight: $1) }
    }
  }
}
