import SharkModel

/// Holds the programs that traced processes said they would run against those whose agent greeted.
final class LaunchBook {
  struct Launch {
    /// As the announcing process knows it.
    let pid: Int32
    let path: String
    /// Why no greeting will come, if the announcing process could tell.
    let obstacle: Obstacle?
    /// A greeting from before this is of an earlier program in the same process.
    var earliest = Nanoseconds.zero
  }

  private struct Answer {
    let time: Nanoseconds
    let pid: Int32
  }

  /// Both are by the process's own idea of its ID.
  private var launches: [Int32: [Launch]] = [:]
  private var answers: [Int32: [Answer]] = [:]
  /// The launches whose process ID the C library keeps to itself.
  private var shells: [Launch] = []

  func expect(_ launch: Launch) {
    if launch.pid == 0 {
      shells.append(launch)
    } else {
      launches[launch.pid, default: []].append(launch)
    }
  }

  func withdrawLatest(of pid: Int32) { _ = launches[pid]?.popLast() }

  func noteGreeting(ownPID: Int32, pid: Int32, at time: Nanoseconds) {
    answers[ownPID, default: []].append(Answer(time: time, pid: pid))
  }

  /// Forgets a process whose programs have all greeted, so that the book does not grow with a long build.
  func settle(_ ownPID: Int32) {
    guard launches[ownPID]?.count == answers[ownPID]?.count, match(ownPID).unanswered.isEmpty else { return }
    launches[ownPID] = nil
    answers[ownPID] = nil
  }

  var unanswered: [Launch] {
    let results = Set(launches.keys).union(answers.keys).map(match)
    let spare = results.flatMap(\.spare)
    var sparePIDs = Set(spare.map(\.pid))
    // A child that is spawned into a new PID namespace knows itself by another ID than its parent does.
    let open = results.flatMap(\.unanswered).filter { $0.earliest > .zero || sparePIDs.remove($0.pid) == nil }
    // A shell of `system` or `popen` is answered by any greeting that nobody announced.
    let foreseen = shells.filter { $0.obstacle != nil }
    let unforeseen = shells.filter { $0.obstacle == nil }
    let answeredCount = spare.count { sparePIDs.contains($0.pid) }
    return open + foreseen + Array(unforeseen.dropFirst(answeredCount))
  }

  /// Pairs from the latest back, so that each greeting answers the last launch before it.
  private func match(_ ownPID: Int32) -> (unanswered: [Launch], spare: [Answer]) {
    var spare = (answers[ownPID] ?? []).sorted { $0.time < $1.time }
    var unanswered: [Launch] = []
    for launch in (launches[ownPID] ?? []).sorted(by: { $0.earliest > $1.earliest }) {
      if let latest = spare.last, latest.time >= launch.earliest {
        spare.removeLast()
      } else {
        unanswered.append(launch)
      }
    }
    return (unanswered, spare)
  }
}

extension LaunchBook.Launch {
  private static let longestPath = 4096

  /// The text of a note is "PID OBSTACLE PATH".
  init?(note text: String) {
    let fields = text.split(separator: " ", maxSplits: 2, omittingEmptySubsequences: false)
    guard fields.count == 3, let pid = Int32(fields[0]), let code = Int32(fields[1]) else { return nil }
    self.init(pid: pid, path: String(fields[2].prefix(Self.longestPath)), obstacle: Obstacle(code: code))
  }
}
