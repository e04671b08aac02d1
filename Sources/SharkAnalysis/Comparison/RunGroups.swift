import SharkModel

/// The runs of two sides, sorted into benchmarks, so that each is compared only with itself.
package struct RunGroups {
  /// A run, by its side's list of sessions.
  private struct Place {
    let session: Int
    let run: Int
  }

  private struct Group {
    let name: String
    let places: [[Place]]
  }

  /// What the user should hear of the runs that were pooled or left out.
  package private(set) var notices: [String] = []
  private var groups: [Group] = []
  private let sides: [[Session]]

  /// From the strictest: two sides often keep the same program or input in different folders, or under two names.
  private static let keys: [@Sendable (Run) -> [String]?] = [
    { $0.command.isEmpty ? nil : $0.command },
    { $0.command.isEmpty ? nil : [$0.command[0].baseName] + $0.command.dropFirst() },
    { $0.command.isEmpty ? nil : Array($0.command.dropFirst()) },
    { $0.command.isEmpty ? nil : $0.command.flatMap(words).map(\.baseName) },
    { $0.command.isEmpty ? nil : $0.commandInShell.dropFirst().map(\.baseName) },
  ]

  package init(before: [Session], after: [Session], pools: Bool) throws(Failure) {
    sides = [before, after]
    for session in before + after { try session.checkRunsAreApart() }
    let all = sides.map { side in
      side.indices.flatMap { session in side[session].runs.indices.map { Place(session: session, run: $0) } }
    }
    var waiting = all
    if !pools {
      match(&waiting) { $0.label.isEmpty ? nil : [$0.label] }
      // Once labels tell benchmarks apart, a label that the other side lacks is a benchmark that it lacks.
      let trustsLabels = !groups.isEmpty
      for key in Self.keys { match(&waiting) { trustsLabels && !$0.label.isEmpty ? nil : key($0) } }
    }
    if groups.isEmpty { groups = [Group(name: "", places: all)] } else { noteUnmatched(waiting) }
    if !pools { notePooling(isMatched: waiting[0].count < all[0].count) }
    groups.sort { $0.name < $1.name }
  }

  package var names: [String] { groups.map(\.name) }

  /// The runs of one benchmark.
  package func sessions(at index: Int) throws(Failure) -> (before: Session, after: Session) {
    let merged = try sides.indices.map { side throws(Failure) in
      var merger = SessionMerger()
      let chosen = Dictionary(grouping: groups[index].places[side], by: \.session).sorted { $0.key < $1.key }
      for (session, places) in chosen {
        let part = try sides[side][session].keeping(runs: places.map(\.run))
        if chosen.count == 1 { return part }
        do throws(Failure) { try merger.add(part) } catch {
          throw Failure(
            "cannot merge the run of \(part.runs[0].subject) with those before it: \(error.message)",
            advice: error.advice)
        }
      }
      return merger.session
    }
    return (merged[0], merged[1])
  }

  private func run(_ place: Place, of side: Int) -> Run { sides[side][place.session].runs[place.run] }

  private mutating func match(_ waiting: inout [[Place]], by key: (Run) -> [String]?) {
    let keyed = sides.indices.map { side in Dictionary(grouping: waiting[side]) { key(run($0, of: side)) } }
    let shared = Set(keyed[0].keys).intersection(keyed[1].keys).subtracting([nil])
    for found in shared {
      let places = keyed.map { $0[found] ?? [] }
      let first = run(places[1][0], of: 1)
      groups.append(
        Group(name: found == [first.label] && !first.label.isEmpty ? first.label : first.subject, places: places))
    }
    waiting = sides.indices.map { side in waiting[side].filter { !shared.contains(key(run($0, of: side))) } }
  }

  private mutating func noteUnmatched(_ waiting: [[Place]]) {
    for (side, title) in ["the baseline", "the second side"].enumerated() where !waiting[side].isEmpty {
      let names = Set(waiting[side].map { run($0, of: side).title }).sorted()
      notices.append(
        "Not compared, since only \(title) has them: \(Self.list(names)). --pool takes all runs as repeats.")
    }
  }

  private mutating func notePooling(isMatched: Bool) {
    for group in groups {
      let titles = sides.indices.map { side in Set(group.places[side].map { run($0, of: side).title }) }
      let runs = sides.indices.flatMap { side in group.places[side].map { run($0, of: side) } }
      let hasNames = runs.contains { !$0.command.isEmpty || !$0.label.isEmpty }
      let mixesLabels = titles.contains { $0.count > 1 } && Set(runs.map(\.label)).count > 1
      guard hasNames, runs.count > 2, !isMatched || mixesLabels else { continue }
      notices.append(
        "No label\(isMatched ? "" : " or command's arguments") match across the sides, so these are pooled as repeats of "
          + "one benchmark: \(Self.list(titles[0].union(titles[1]).sorted())). If they are, say so with --pool.")
    }
  }

  private static func list(_ names: [String]) -> String {
    let shown = 5
    return names.prefix(shown).joined(separator: "; ") + (names.count > shown ? " and \(names.count - shown) more" : "")
  }
}

private func words(_ text: String) -> [String] { text.split(separator: " ").map(String.init) }

extension Run {
  fileprivate var title: String { label.isEmpty ? subject : label }
  /// Its words, without the `sh -c` that `bench` may have put before them.
  fileprivate var commandInShell: [String] {
    command.dropFirst(command.starts(with: ["sh", "-c"]) ? 2 : 0).flatMap(words)
  }
}

extension Session {
  /// With only the processes, threads and events of these runs.
  fileprivate func keeping(runs kept: [Int]) throws(Failure) -> Session {
    guard kept.count < runs.count else { return self }
    var part = self
    part.runs = kept.map { runs[$0] }
    part.processes = []
    part.threads = []
    let runIDs = Dictionary(uniqueKeysWithValues: zip(kept, part.runs.ids))
    let processIDs = processes.map { process -> ProcessID in
      guard let run = runIDs[process.run.index] else { return .absent }
      var copy = process
      copy.run = run
      return part.processes.add(copy)
    }
    for (index, process) in part.processes.enumerated() where process.parent.exists {
      part.processes[index].parent = processIDs[process.parent.index]
    }
    let threadIDs = threads.map { thread -> ThreadID in
      var copy = thread
      copy.process = processIDs[thread.process.index]
      return copy.process.exists ? part.threads.add(copy) : .absent
    }
    part.series = try series.map { series throws(Failure) in
      let blocks = series.blocks.filter {
        threadIDs[$0.bounds.threads.lowerBound.index...$0.bounds.threads.upperBound.index].contains(where: \.exists)
      }
      return try series.counting(
        blocks.map { block in
          block.changing { table in
            table.threads = table.threads.map { threadIDs[$0.index] }
            table.keepRows { [threads = table.threads] in threads[$0].exists }
          }
        })
    }
    return part
  }
}
