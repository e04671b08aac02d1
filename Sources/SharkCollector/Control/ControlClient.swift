import Glibc
import SharkModel
import SharkSystem

/// The script's end of `shark control`.
package enum ControlClient {
  /// A recorder that was started a moment ago gets this long to appear.
  private static let patience = Nanoseconds.seconds(2)

  /// Sends a request, and waits until it has taken effect. Returns the path of the file that it wrote, or else nothing.
  /// `pid` is that of a recorder or of its target.
  package static func send(_ action: Request.Action, label: String, to pid: Int32?) throws(Failure) -> String {
    let (name, recorder) = try find(pid)
    let socket = try attempt("reach recorder \(recorder)") { () throws(SystemError) in
      try LocalSocket(connectingTo: name)
    }
    guard socket.peer?.pid == recorder else {
      throw Failure(
        "the socket of recorder \(recorder) belongs to another process.",
        "Run 'shark control' in the recorder's own container.")
    }
    socket.send("\(action.rawValue) \(label.prefix(1000))")
    // A refusal that comes before the request was read shows first as a reset connection.
    var (reply, emptyReads) = ("", 0)
    while reply.isEmpty && emptyReads < 2 {
      waitUntilReadable([socket.file], timeout: .never)
      guard let message = socket.receive() else { continue }
      (reply, emptyReads) = (message, emptyReads + 1)
    }
    if reply.hasPrefix("ok ") { return String(reply.dropFirst(3)) }
    let lines = reply.dropFirst(6).split(separator: "\n").map(String.init)
    throw Failure(
      "recorder \(recorder): \(lines.first ?? "it ended before it answered.")", advice: Array(lines.dropFirst()))
  }

  private static func find(_ wanted: Int32?) throws(Failure) -> (name: String, pid: Int32) {
    let deadline = Nanoseconds.now + patience
    var found: [(name: String, pid: Int32)] = []
    while true {
      found = LocalSocket.names(startingWith: ControlServer.namePrefix).compactMap { name in
        let pids = name.dropFirst(ControlServer.namePrefix.count).prefix { $0 != "." }.split(separator: "-").compactMap
        { Int32($0) }
        return pids.first.flatMap { wanted.map(pids.contains) ?? true ? (name, $0) : nil }
      }
      if !found.isEmpty || .now > deadline { break }
      waitUntilReadable([], timeout: .milliseconds(20))
    }
    // A script that is itself being recorded means its own recorder; any other means one of its own user's.
    let ancestors = LiveProcess.current.ancestors
    let choices =
      [found.filter { ancestors.contains($0.pid) }, found.filter { LiveProcess($0.pid).user == geteuid() }, found].first
    { !$0.isEmpty } ?? []
    if choices.count == 1 { return choices[0] }
    if choices.isEmpty {
      throw Failure(
        "no recorder is running\(wanted.map { " as or on process \($0)" } ?? "").",
        "Start one with: shark record --paused --batch -o DIR -- COMMAND")
    }
    throw Failure(
      "\(choices.count) recorders are running. Choose one:",
      advice: choices.map { "--pid \($0.pid)  \(LiveProcess($0.pid).arguments.shellCommand.prefix(100))" })
  }
}
