import SharkConvert
import SharkModel
import SharkPerf
import SharkSystem

/// What has to take its turn among a source's events: requests, the messages of `shark.h`, and signposts.
package final class Agenda {
  private enum Item {
    case message(ProgramMessage, TaskID)
    case request(Request)
    case signpost(SignpostRing.Entry, pid: Int32)
    case action((Nanoseconds) -> Void)
  }

  private let converter: Converter
  private let signposts = SignpostReader()
  private var pending: [(time: Nanoseconds, item: Item)] = []
  var director: Director?
  var perform: (Request, Nanoseconds) throws(Failure) -> Void = { _, _ in }
  /// Nothing past this time is kept, however late the recorder is in stopping its source.
  package private(set) var deadline = Nanoseconds.never
  /// Everything up to this time has been handled.
  private(set) var horizon = Nanoseconds.zero

  init(converter: Converter) { self.converter = converter }

  var hasRequests: Bool { pending.contains { if case .request = $0.item { true } else { false } } }

  var anomalies: [Anomaly: Int64] {
    let dropped = converter.droppedSignpostCount
    return signposts.anomalies.merging(dropped > 0 ? [.lostSignposts: dropped] : [:], uniquingKeysWith: +)
  }

  /// The request takes effect as of now, once the events from before have been handled.
  func add(_ request: Request) { pending.append((.now, .request(request))) }

  package func add(at time: Nanoseconds, _ action: @escaping (Nanoseconds) -> Void) {
    pending.append((time, .action(action)))
  }

  /// Takes a mapping if it is a message from `shark.h`, and says whether it was.
  package func add(mappedPath path: String, of task: TaskID, at time: Nanoseconds) -> Bool {
    guard let message = ProgramMessage(mappedPath: path) else { return false }
    if case .signpostRing = message { signposts.open(task.pid) }
    pending.append((time, .message(message, task)))
    return true
  }

  /// Acts at once on such a message, for a source that comes upon it in its turn.
  package func handle(mappedPath path: String, of task: TaskID, at time: Nanoseconds) throws(Failure) {
    guard let message = ProgramMessage(mappedPath: path) else { return }
    if case .signpostRing = message { signposts.open(task.pid) }
    try handle(.message(message, task), at: time)
  }

  func end(at time: Nanoseconds) { deadline = min(deadline, time) }

  /// Looks for signposts in the processes that were there before the recording.
  func adoptSignposts() { for pid in converter.tasks.livePIDs where pid > 0 { signposts.adopt(pid) } }

  /// Handles all up to `horizon`, each item after the source's events from before it.
  func release(upTo horizon: Nanoseconds, among source: any EventSource) throws(Failure) {
    func advance(to time: Nanoseconds) throws(Failure) {
      if time > deadline && converter.isKeeping {
        try source.catchUp(to: deadline)
        converter.setKeeping(false, at: deadline)
      }
      try source.catchUp(to: time)
    }
    pending += signposts.read().map { ($0.entry.time, .signpost($0.entry, pid: $0.pid)) }
    pending.sort { $0.time < $1.time }
    let due = Array(pending.prefix { $0.time <= horizon })
    pending.removeFirst(due.count)
    self.horizon = max(self.horizon, horizon)
    for (time, item) in due {
      try advance(to: time)
      try handle(item, at: time)
    }
    try advance(to: horizon)
  }

  private func handle(_ item: Item, at time: Nanoseconds) throws(Failure) {
    var request: Request?
    switch item {
    case .action(let action): action(time)
    case .request(let asked): request = asked
    case .message(.thread(let key), let task): signposts.noteThread(task, key: key)
    case .message(let message, let task): request = director?.request(from: message, of: task, at: time)
    case .signpost(let entry, let pid):
      if entry.followsLoss { converter.abandonSignposts(of: pid) }
      guard let task = signposts.task(of: entry, in: pid), let start = converter.add(entry.signpost, of: task, at: time)
      else { break }
      request = director?.request(forInterval: entry.signpost.name, of: task, from: start, to: time)
    }
    if let request { try perform(request, time) }
  }
}
