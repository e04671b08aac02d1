import SharkModel

/// Something asked of a running recorder: by a signal, a key, `shark control`, `shark.h`, a schedule or a trigger.
package struct Request {
  package enum Action: String, CaseIterable, Sendable {
    case start, stop, snapshot, finish, toggle
  }

  typealias Reply = (Result<String, Failure>) -> Void

  let action: Action
  var label = ""
  /// What a trigger found, to be marked in the snapshot.
  var mark: Mark?
  /// Whether it comes from a process that the recorder launched.
  var isFromCommand = false
  /// Told the outcome once it has taken effect.
  var reply: Reply?

  func labelled(_ label: String) -> Request {
    var copy = self
    copy.label = label
    return copy
  }
}
