import Glibc
import SharkSystem

/// The recorder's end of `shark control`. A request is one message, "ACTION LABEL", and so is its reply.
final class ControlServer {
  static let namePrefix = "shark-recorder-"
  private let listener: LocalSocket
  private let users: Set<UInt32>
  /// Connections that have yet to send their request.
  private var waiting: [LocalSocket] = []

  /// The name lists the targets, so that a recorder can be found by them, and cannot be taken in advance.
  init(targets: [Int32]) throws(SystemError) {
    let pids = ([getpid()] + targets.prefix(6)).map(String.init).joined(separator: "-")
    listener = try LocalSocket(listeningAs: "\(Self.namePrefix)\(pids).\(UInt32.random(in: 0 ... .max))")
    users = Set([0, geteuid()] + targets.compactMap { LiveProcess($0).user })
  }

  var descriptors: [FileDescriptor] { [listener.file] + waiting.map(\.file) }

  /// The requests that have arrived. `targetUsers` is asked only about a stranger, since a target may change its user.
  func takeRequests(targetUsers: () -> [UInt32]) -> [Request] {
    for _ in 0..<16 {
      guard let connection = listener.accept() else { break }
      guard let user = connection.peer?.user, users.contains(user) || targetUsers().contains(user) else {
        connection.send("error only the recorder's user and its target's can control it.")
        continue
      }
      waiting = waiting.suffix(63) + [connection]
    }
    var requests: [Request] = []
    waiting.removeAll { connection in
      guard let parts = connection.receive()?.split(separator: " ", maxSplits: 1, omittingEmptySubsequences: false)
      else { return false }
      guard let action = Request.Action(rawValue: String(parts[0])) else { return true }
      let isFromCommand = connection.peer.map { LiveProcess($0.pid).ancestors.contains(getpid()) } ?? false
      requests.append(
        Request(action: action, label: parts.count > 1 ? String(parts[1]) : "", isFromCommand: isFromCommand) {
          outcome in
          switch outcome {
          case .success(let text): connection.send("ok " + text)
          case .failure(let failure): connection.send("error " + failure.description)
          }
        })
      return true
    }
    return requests
  }
}
