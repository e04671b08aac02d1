import Glibc
import SharkModel
import SharkSystem
import Synchronization

/// Sends the requests in the spool to the server.
final class Sender: Sendable {
  private enum Outcome {
    case accepted
    case refused(reason: String)
    /// It is to be tried again.
    case failed(HTTPClient.Reply)
  }

  let spool: Spool
  let tally: PushTally
  /// The request that is under way. The spool changes only under this lock.
  private let sending = Mutex<String?>(nil)
  private let arrivals: Channel<Bool>
  private let timeout: Nanoseconds
  private let client: HTTPClient
  private let credentials: Credentials

  private static let call = "/push.v1.PusherService/Push"
  private static let (ok, tooManyRequests) = (200, 429)
  /// Only these say that the profile itself is at fault. A wrong address or password can be put right.
  private static let refusals = [400, 413, 415, 422]

  init(_ options: PushOptions, url: String, tally: PushTally) throws(Failure) {
    guard ["http://", "https://"].contains(where: { url.lowercased().hasPrefix($0) && url.count > $0.count }) else {
      throw Failure("--push: that is not an HTTP address.", "Give Pyroscope's, such as http://localhost:4040")
    }
    let whole = url.hasSuffix(Self.call) ? url : (url.hasSuffix("/") ? String(url.dropLast()) : url) + Self.call
    let cache = Machine.environment("XDG_CACHE_HOME") ?? Machine.environment("HOME").map { $0 + "/.cache" }
    guard let parent = options.spool ?? cache.map({ $0 + "/shark/spool" }) else {
      throw Failure("--push needs a folder for its spool, and HOME is not set.", "Give --spool DIR.")
    }
    self.tally = tally
    timeout = options.timeout
    credentials = try Credentials(file: options.credentialsFile)
    client = try HTTPClient(url: whole)
    spool = try Spool(in: parent, for: whole, limit: options.spoolBytes)
    arrivals = try attempt("start pushing") { () throws(SystemError) in try Channel() }
  }

  /// Takes the requests of one period.
  func add(_ requests: [[UInt8]]) throws(Failure) {
    defer { arrivals.send(true) }
    try sending.withLock { sending throws(Failure) in
      let evicted = Set(try spool.add(requests, sparing: sending).map(Spool.period))
      for period in evicted { tally.drop(period: period, because: "the spool is full.") }
      closePeriods(evicted)
    }
  }

  /// No more periods will come.
  func close() { arrivals.close() }

  /// Returns after `close`, once each request has had a last try, or the time for one request has passed.
  func run() {
    var plan = RetryPlan()
    while arrivals.takeAll() != nil {
      let next = plan.next(among: spool.paths, at: .now)
      if let next, next.time <= .now {
        _ = send(next.path, by: &plan)
      } else {
        waitUntilReadable([arrivals.descriptor], timeout: next.map { max(.zero, $0.time - .now) } ?? .never)
      }
    }
    let end = Nanoseconds.now + timeout
    var spent: Set<String> = []
    plan.endPauses()
    while let next = plan.next(among: spool.paths.filter { !spent.contains($0) }, at: .now), next.time < end {
      waitUntilReadable([], timeout: max(.zero, next.time - .now))
      // The parts of a large period come faster than the server's rate allows, so that reply is waited out.
      guard let failure = send(next.path, by: &plan), failure.status != Self.tooManyRequests else { continue }
      if failure.status == 0 { return }
      spent.insert(next.path)
      plan.endPauses()
    }
  }

  /// Returns the reply, where the request stays in the spool.
  private func send(_ path: String, by plan: inout RetryPlan) -> HTTPClient.Reply? {
    sending.withLock { $0 = path }
    defer { sending.withLock { $0 = nil } }
    // It was evicted just now.
    if FileStatus(path: path) == nil { return nil }
    let wasFailing = plan.isServerFailing
    switch post(path) {
    case .accepted:
      if wasFailing { tally.tell("pushing works again.") }
      plan.noteAcceptance()
    case .refused(let reason): tally.drop(period: Spool.period(of: path), because: reason)
    case .failed(let reply):
      guard plan.noteFailure(of: path, retryAfter: reply.retryAfter, at: .now) else {
        if !wasFailing && plan.isServerFailing {
          tally.tell("warning: cannot push now, and will try again: \(reply.text)")
        }
        return reply
      }
      tally.drop(period: Spool.period(of: path), because: "others get through, but for this one \(reply.text)")
    }
    return sending.withLock { _ in
      guard unlink(path.systemText) == 0 || errno == ENOENT else {
        tally.tell("warning: cannot remove \(path), which may be sent twice.")
        _ = plan.noteFailure(of: path, retryAfter: .seconds(600), at: .now)
        return Self.localFailure("cannot remove \(path)")
      }
      closePeriods([Spool.period(of: path)])
      return nil
    }
  }

  private func closePeriods(_ periods: Set<String>) {
    for period in periods.subtracting(spool.paths.map(Spool.period)) { tally.close(period: period) }
  }

  private static func localFailure(_ text: String) -> HTTPClient.Reply {
    .init(status: 0, text: text, retryAfter: .zero)
  }

  private func post(_ path: String) -> Outcome {
    guard let bytes = Files.bytes(at: path, limit: 1 << 30) else {
      return .failed(Self.localFailure("cannot read \(path)"))
    }
    let reply: HTTPClient.Reply
    do {
      let (headers, login) = try credentials.read()
      reply = client.post(
        bytes, headers: ["Content-Type: application/proto", "Connect-Protocol-Version: 1", "Expect:"] + headers,
        login: login, timeout: timeout)
    } catch { return .failed(Self.localFailure(error.message)) }
    if reply.status == Self.ok {
      let isPage = reply.text.hasPrefix("<")
      return isPage
        ? .failed(Self.localFailure("the server answered with a web page, so it is not Pyroscope")) : .accepted
    }
    let text = reply.status == 0 ? reply.text : "the server answered \(reply.status) \(reply.text)"
    return Self.refusals.contains(reply.status)
      ? .refused(reason: text) : .failed(.init(status: reply.status, text: text, retryAfter: reply.retryAfter))
  }
}
