import SharkModel

/// Something asked of a running recorder: by a signal, a key, `shark control`, `shark.h`, a schedule or a trigger.
package struct Request {
  package enum Action: String, CaseIterable, Sendable {
    case start, stop, snapshot, finish, toggle
  }

  let action: Action
  var label = ""
  /// What a trigger found, to be marked in the snapshot.
  var mark: Mark?
  /// Whether it comes from a process that the recorder launched.
  var isFromCommand = false
  /// Told the outcome once it has taken effect.
  var reply: ((Result<String, Failure>) -> Void)?
}

/// A message from `shark.h`, which comes as the name of a mapped memory file.
enum ProgramMessage {
  case request(Request)
  case heartbeat
  /// The process has made a ring for signposts.
  case signpostRing
  /// The key by which the thread signs its signposts.
  case thread(key: UInt64)

  init?(mappedPath path: String) {
    guard path.hasPrefix("/memfd:shark:") else { return nil }
    let parts = path.dropFirst(13).dropLast(path.hasSuffix(" (deleted)") ? 10 : 0).split(
      separator: ":", maxSplits: 1, omittingEmptySubsequences: false)
    if parts[0] == "heartbeat" {
      self = .heartbeat
    } else if parts[0] == "signposts" {
      self = .signpostRing
    } else if parts[0] == "thread", let key = parts.last.flatMap({ UInt64($0, radix: 16) }) {
      self = .thread(key: key)
    } else if let action = Request.Action(rawValue: String(parts[0])), action != .finish, parts.count == 2 {
      self = .request(Request(action: action, label: String(parts[1])))
    } else {
      return nil
    }
  }
}
