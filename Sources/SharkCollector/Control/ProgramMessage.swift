import SharkModel

/// A message from `shark.h`, which comes as the name of a mapped memory file.
enum ProgramMessage {
  case request(Request)
  case heartbeat
  /// The process has made a ring for signposts.
  case signpostRing
  /// The key by which the thread signs its signposts.
  case thread(key: UInt64)

  /// What the kernel puts before the name of a memory file.
  static let pathPrefix = "/memfd:"

  init?(mappedPath path: String) {
    guard path.hasPrefix(Self.pathPrefix + "shark:") else { return nil }
    let parts = path.withoutDeletedMark.dropFirst(13).split(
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
