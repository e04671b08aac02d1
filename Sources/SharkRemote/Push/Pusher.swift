import SharkModel
import SharkSystem
import Synchronization

/// Sends each period to Pyroscope. One thread encodes into the spool and another sends from it, so neither the disk nor
/// the network holds up sampling.
package final class Pusher {
  /// Gives one series as gzipped pprof profiles, each within the server's limits.
  package typealias Encoder = @Sendable (Session, _ series: String) throws(Failure) -> [[UInt8]]

  private let options: PushOptions
  private let encode: Encoder
  private let sender: Sender
  private let periods: Channel<Session>
  private var threads: [WorkerThread] = []

  /// Make it before a command is launched.
  package init(
    _ options: PushOptions, to url: String, encode: @escaping Encoder, tell: @escaping @Sendable (String) -> Void
  ) throws(Failure) {
    self.options = options
    self.encode = encode
    sender = try Sender(options, url: url, tally: PushTally(tell: tell))
    periods = try attempt("start pushing") { () throws(SystemError) in try Channel() }
  }

  /// Call it once the signals are blocked, which the threads inherit.
  package func start() throws(Failure) {
    threads = try attempt("start the pushing threads") { [periods, sender, options, encode] () throws(SystemError) in
      [
        try WorkerThread(name: "shark-spool") {
          Self.spool(periods, for: sender, labels: options.labels, encode: encode)
        },
        try WorkerThread(name: "shark-push") { sender.run() },
      ]
    }
  }

  package func add(_ session: Session) {
    if sender.tally.admit() { periods.send(session) }
  }

  /// Tries once more to send what waits, and says what became of all the periods.
  package func finish() -> String {
    periods.close()
    for thread in threads { thread.join() }
    let left = Set(sender.spool.paths.map(Spool.period)).count
    return sender.tally.summary + (left == 0 ? "" : " \(left.grouped) wait in \(sender.spool.folder) for the next run.")
  }

  private static func spool(_ periods: Channel<Session>, for sender: Sender, labels: [String: String], encode: Encoder)
  {
    while let sessions = periods.receive() {
      for session in sessions {
        do throws(Failure) {
          try sender.add(try PushRequest.all(for: session, labels: labels, encode: encode))
        } catch { sender.tally.drop(period: nil, because: error.message) }
        sender.tally.release()
      }
    }
    sender.close()
  }
}
