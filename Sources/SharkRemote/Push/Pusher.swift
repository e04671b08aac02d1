import Glibc
import SharkModel
import SharkSystem
import Synchronization

/// Sends each period to Pyroscope. One thread encodes into the spool and another sends from it, so neither the disk nor
/// the network holds up sampling.
package final class Pusher {
  package typealias Encoder = @Sendable (Session, _ series: String) throws(Failure) -> [UInt8]

  private let work: Work
  private var threads: [WorkerThread] = []

  /// Make it before a command is launched. `encode` gives one series as a gzipped pprof profile.
  package init(
    _ options: PushOptions, to url: String, encode: @escaping Encoder, tell: @escaping @Sendable (String) -> Void
  ) throws(Failure) {
    work = try Work(options, url: url, encode: encode, tell: tell)
  }

  /// Call it once the signals are blocked, which the threads inherit.
  package func start() throws(Failure) {
    threads = try attempt("start the pushing threads") { [work] () throws(SystemError) in
      [
        try WorkerThread(name: "shark-spool") { work.spoolPeriods() },
        try WorkerThread(name: "shark-push") { work.sendSpool() },
      ]
    }
  }

  package func add(_ session: Session) {
    let hasRoom = work.counts.withLock { counts in
      if counts.queued < 4 {
        counts.queued += 1
      } else {
        counts.dropped += 1
        return false
      }
      return true
    }
    if hasRoom {
      work.periods.send(session)
    } else {
      work.tell("warning: dropped a period: they come faster than they can be written.")
    }
  }

  /// Tries once more to send what waits, and says what became of all the periods.
  package func finish() -> String {
    work.periods.close()
    for thread in threads { thread.join() }
    let (counts, left) = (work.counts.withLock { $0 }, work.spool.paths.count)
    return "pushed \(counts.sent.counting("period")), and dropped \(counts.dropped.grouped)."
      + (left == 0 ? "" : " \(left.grouped) wait in \(work.spool.folder) for the next run.")
  }
}

private final class Work: Sendable {
  let counts = Mutex((queued: 0, sent: 0, dropped: 0, sending: String?.none))
  let periods: Channel<Session>
  let spool: Spool
  let tell: @Sendable (String) -> Void
  private let arrivals: Channel<Bool>
  private let options: PushOptions
  private let client: HTTPClient
  private let credentials: Credentials
  private let encode: Pusher.Encoder

  private static let call = "/push.v1.PusherService/Push"

  init(
    _ options: PushOptions, url: String, encode: @escaping Pusher.Encoder, tell: @escaping @Sendable (String) -> Void
  ) throws(Failure) {
    guard ["http://", "https://"].contains(where: { url.lowercased().hasPrefix($0) && url.count > $0.count }) else {
      throw Failure("--push: that is not an HTTP address.", "Give Pyroscope's, such as http://localhost:4040")
    }
    let whole = url.hasSuffix(Self.call) ? url : (url.hasSuffix("/") ? String(url.dropLast()) : url) + Self.call
    let cache = Machine.environment("XDG_CACHE_HOME") ?? Machine.environment("HOME").map { $0 + "/.cache" }
    guard let parent = options.spool ?? cache.map({ $0 + "/shark/spool" }) else {
      throw Failure("--push needs a folder for its spool, and HOME is not set.", "Give --spool DIR.")
    }
    (self.options, self.encode, self.tell, credentials) = (
      options, encode, tell, try Credentials(file: options.credentialsFile)
    )
    (client, spool) = (try HTTPClient(url: whole), try Spool(in: parent, for: whole, limit: options.spoolBytes))
    (periods, arrivals) = try attempt("start pushing") { () throws(SystemError) in (try Channel(), try Channel()) }
  }

  private func drop(_ count: Int, because reason: String) {
    guard count > 0 else { return }
    let total = counts.withLock { counts in
      counts.dropped += count
      return counts.dropped
    }
    tell("warning: dropped \(count.counting("period")) (\(total.grouped) so far): \(reason)")
  }

  /// A `PushRequest` of Pyroscope's `push/v1/push.proto`. The server needs the labels `__name__` and `service_name`.
  private func request(for series: Series, of session: Session) throws(Failure) -> [UInt8] {
    let name =
      switch series.kind {
      case .timeSamples: "process_cpu"
      case .allocations, .objects: "memory"
      default: String(series.name.map { $0.isASCII && $0.isLetter ? $0 : "_" })
      }
    let service =
      options.labels["service"] ?? session.runs[0].command.first?.baseName
      ?? (session.processes.count == 1 ? session.processes[0].name : "shark")
    let labels = options.labels.merging(["__name__": name, "service_name": service, "hostname": Machine.host.name]) {
      own, _ in own
    }
    var (request, profile) = (MessageWriter(), try encode(session, series.name))
    request.putMessage(1) { series in
      for (name, value) in labels.sorted(by: <) {
        series.putMessage(1) { for (field, text) in [(1, name), (2, value)] { $0.put(field, text: text) } }
      }
      series.putMessage(2) { $0.put(1, bytes: profile) }
    }
    return request.bytes
  }

  func spoolPeriods() {
    while let sessions = periods.receive() {
      for session in sessions {
        do throws(Failure) {
          // Messages that are joined end to end make one, with the series of all.
          var joined: [UInt8] = []
          for series in session.series
          where series.events.count > 0 && (series.name == session.mainSeries.name || series.isSampled) {
            joined += try request(for: series, of: session)
          }
          if !joined.isEmpty {
            drop(
              try spool.add(joined, sparing: counts.withLock { $0.sending }),
              because: "the spool is full.")
          }
        } catch { drop(1, because: error.message) }
        counts.withLock { $0.queued -= 1 }
        arrivals.send(true)
      }
    }
    arrivals.close()
  }

  func sendSpool() {
    var (pause, nextTry, lastTry) = (Nanoseconds.zero, Nanoseconds.zero, Nanoseconds.never)
    while .now < lastTry {
      if arrivals.takeAll() == nil && lastTry == .never { (nextTry, lastTry) = (.zero, .now + options.timeout) }
      guard .now >= nextTry, let path = spool.paths.first else {
        if lastTry != .never { return }
        waitUntilReadable([arrivals.descriptor], timeout: nextTry > .now ? nextTry - .now : .never)
        continue
      }
      guard let obstacle = send(path) else {
        if pause > .zero { tell("pushing works again.") }
        pause = .zero
        continue
      }
      if pause == .zero { tell("warning: cannot push now, and will try again: \(obstacle.text)") }
      // Machines that failed together must not all come back together.
      pause = min(max(.milliseconds(500), pause + pause), .seconds(300))
      nextTry = .now + max(obstacle.retryAfter, Nanoseconds(Int64.random(in: pause.count / 2...pause.count)))
    }
  }

  /// Returns why it is to be tried again, if it is.
  private func send(_ path: String) -> HTTPClient.Reply? {
    counts.withLock { $0.sending = path }
    defer { counts.withLock { $0.sending = nil } }
    guard let bytes = Files.bytes(at: path, limit: 1 << 30) else {
      return unlink(path.systemText) == 0 || errno == ENOENT
        ? nil : .init(status: 0, text: "cannot read \(path)", retryAfter: .zero)
    }
    let reply: HTTPClient.Reply
    do {
      let (headers, login) = try credentials.read()
      reply = client.post(
        bytes, headers: ["Content-Type: application/proto", "Connect-Protocol-Version: 1", "Expect:"] + headers,
        login: login, timeout: options.timeout)
    } catch { return .init(status: 0, text: error.message, retryAfter: .zero) }
    let text = reply.status == 0 ? reply.text : "the server answered \(reply.status) \(reply.text)"
    guard reply.status != 200 || !reply.text.hasPrefix("<") else {
      return .init(status: 200, text: "the server answered with a web page, so it is not Pyroscope", retryAfter: .zero)
    }
    // Only these say that the profile itself is at fault. A wrong address or password can be put right.
    guard reply.status == 200 || [400, 413, 415, 422].contains(reply.status) else {
      return .init(status: reply.status, text: text, retryAfter: reply.retryAfter)
    }
    guard unlink(path.systemText) == 0 || errno == ENOENT else {
      return .init(status: 0, text: "cannot remove \(path)", retryAfter: .seconds(600))
    }
    if reply.status == 200 { counts.withLock { $0.sent += 1 } } else { drop(1, because: text) }
    return nil
  }
}
