import SharkModel
import SharkReport

/// Records one target for the page. A request chooses among `configs`, and nothing else.
package protocol WindowRecorder: AnyObject {
  /// The target, in words.
  var subject: String { get }
  /// The first is chosen at the start.
  var configs: [Offer] { get }
  /// The file of the recording that is under way, if one is.
  var activePath: String? { get }
  /// What Shark has said of the last recording.
  var messages: [String] { get }

  func start(config: Offer) throws(Failure)
  /// The recording ends a little later.
  func stop()
  /// The last recording's session, if it has changed since the last call.
  func takeUpdate() -> Workbench.File?
}

struct RecorderRequest: Decodable {
  enum Action: String, Decodable { case start, stop }

  let action: Action?
  let config: String?
}

extension Workbench {
  /// Starts or stops a recording if asked to, and says how things stand. Null where there is no target.
  func recording(_ request: Request<RecorderRequest>) throws(Failure) -> Value {
    guard let recorder else {
      if request.action == nil { return .null }
      throw Failure("this window has nothing to record.", "Run: shark view --pid N, or shark view -- COMMAND")
    }
    // The last recording must be whole in the list before the next one starts.
    let wasActive = recorder.activePath != nil
    if let file = recorder.takeUpdate() { update(file) }
    switch request.action {
    case .start where !wasActive:
      guard let config = recorder.configs.first(where: { $0.name == request.config }) else {
        throw Failure("there is no such config.", "Choose one from the list.")
      }
      try recorder.start(config: config)
    case .stop: recorder.stop()
    case .start, nil: break
    }
    let configs = recorder.configs.map { offer -> Value in
      [
        "name": .text(offer.name), "summary": .text(offer.summary.printable),
        "obstacle": Value(offer.obstacle?.printable),
      ]
    }
    return [
      "subject": .text(recorder.subject.printable), "configs": .list(configs),
      "isRecording": .boolean(wasActive || recorder.activePath != nil),
      "messages": Value(recorder.messages.map(\.printable)), "fileCount": Value(files.count),
      "revision": Value(revision),
    ]
  }
}
