import SharkConvert
import SharkModel
import SharkSystem

/// Hears of what the agenda holds.
protocol AgendaListener: AnyObject {
  /// A message has arrived. What it points to must be fetched now, while its process is there.
  func messageArrived(_ message: ProgramMessage, from task: TaskID)
  /// These come in their turn.
  func handle(_ message: ProgramMessage, from task: TaskID, at time: Nanoseconds) throws(Failure)
  func perform(_ request: Request, at time: Nanoseconds) throws(Failure)
  func noteTimerSample(at time: Nanoseconds)
}

/// What has to take its turn among the events: requests, the messages of `shark.h`, and the deadline. So a region is cut
/// by time stamp, however late the recorder learns of it.
package final class Agenda {
  private enum Item {
    case message(ProgramMessage, TaskID)
    case request(Request)
    case switching(isOn: Bool)
  }

  weak var listener: (any AgendaListener)?
  /// Everything up to this time has been handled.
  private(set) var horizon = Nanoseconds.zero
  private let admission: Admission
  private let clock: RecorderClock
  private var pending: [(time: Nanoseconds, item: Item)] = []

  init(admission: Admission, clock: RecorderClock) {
    self.admission = admission
    self.clock = clock
  }

  var hasRequests: Bool { pending.contains { if case .request = $0.item { true } else { false } } }

  /// These take effect as of now, once the events from before have been handled.
  func add(_ request: Request) { pending.append((clock.now, .request(request))) }
  func setOn(_ isOn: Bool) { pending.append((clock.now, .switching(isOn: isOn))) }

  /// Takes a mapping if it is a message from `shark.h`, and says whether it was.
  package func add(mappedPath path: String, of task: TaskID, at time: Nanoseconds) -> Bool {
    guard let message = ProgramMessage(mappedPath: path) else { return false }
    listener?.messageArrived(message, from: task)
    pending.append((time, .message(message, task)))
    return true
  }

  /// Acts at once on such a message, for a source that comes upon it in its turn.
  package func handle(mappedPath path: String, of task: TaskID, at time: Nanoseconds) throws(Failure) {
    guard let message = ProgramMessage(mappedPath: path) else { return }
    listener?.messageArrived(message, from: task)
    try listener?.handle(message, from: task, at: time)
  }

  func noteTimerSample(at time: Nanoseconds) { listener?.noteTimerSample(at: time) }

  /// Handles all up to `horizon`. Before each item, `deliver` must hand on the events up to its time.
  func release(upTo horizon: Nanoseconds, deliver: (Nanoseconds) throws(Failure) -> Void) throws(Failure) {
    func advance(to time: Nanoseconds) throws(Failure) {
      if time > admission.deadline && !admission.isPastDeadline {
        try deliver(admission.deadline)
        admission.passDeadline()
      }
      try deliver(time)
    }
    pending.sort { $0.time < $1.time }
    let due = Array(pending.prefix { $0.time <= horizon })
    pending.removeFirst(due.count)
    self.horizon = max(self.horizon, horizon)
    for (time, item) in due {
      try advance(to: time)
      switch item {
      case .message(let message, let task): try listener?.handle(message, from: task, at: time)
      case .request(let request): try listener?.perform(request, at: time)
      case .switching(let isOn): admission.setOn(isOn, at: time)
      }
    }
    try advance(to: horizon)
  }
}
