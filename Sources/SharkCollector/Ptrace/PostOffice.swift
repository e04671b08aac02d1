import SharkModel
import SharkSystem

/// A socket for the messages of `shark.h`. Without perf events, no one reports the mappings that otherwise carry them.
struct Mailbox: Sendable {
  let number: UInt
  let socket: LocalSocket

  /// A launched command finds its number in the timer slack, which its descendants inherit.
  private static let launchNumbers: ClosedRange<UInt> = 601...899
  /// Any other process tries this plus its own ID.
  private static let firstProcessNumber: UInt = 1000

  private init?(number: UInt) {
    guard let socket = try? LocalSocket(receivingAs: "shark-messages-" + String(number, radix: 16)) else { return nil }
    self.number = number
    self.socket = socket
  }

  /// Nil where all are taken.
  static func forLaunch() -> Mailbox? { launchNumbers.shuffled().lazy.compactMap(Mailbox.init).first }

  init?(forProcess pid: Int32) { self.init(number: Self.firstProcessNumber + UInt(LiveProcess(pid).ownID ?? pid)) }
}

/// Takes the messages of the target's processes, and no one else's.
struct PostOffice {
  private let shared: Mailbox?
  private let isLaunched: Bool
  /// When attaching, each process has its own, unless another recorder has that.
  private var own: [Int32: Mailbox?] = [:]

  /// A message is its time, the sender's thread ID and then its text.
  private static let headerSize = 16
  /// So that a flood of messages cannot keep the sampler from its looks.
  private static let mostAtOnce = 256

  init(shared: Mailbox?, isLaunched: Bool) {
    self.shared = shared
    self.isLaunched = isLaunched
  }

  private var sockets: [LocalSocket] { (own.values + [shared]).compactMap { $0?.socket } }

  mutating func follow(_ census: TaskCensus) {
    guard !isLaunched else { return }
    own = own.filter { census.processes[$0.key] != nil }
    for pid in census.processes.keys where own[pid] == nil { own[pid] = .some(Mailbox(forProcess: pid)) }
  }

  mutating func deliver(to log: SightingLog, from census: TaskCensus) {
    let sockets = sockets
    let ready = waitUntilReadable(sockets.map(\.file), timeout: .zero)
    for socket in sockets where ready.contains(socket.file.number) {
      for _ in 0..<Self.mostAtOnce {
        guard let (bytes, pid, _) = socket.receiveDatagram() else { break }
        if !census.isOrWasMember(pid) { census.findNewTasks() }
        if census.isOrWasMember(pid) {
          if let message = message(bytes, from: pid, in: census) { log.add(message) }
        } else if !LiveProcess(pid).isAlive {
          log.books.ledger.add(1, of: .unreadSignpostRings)
        }
      }
    }
    follow(census)
  }

  func close() { for socket in sockets { socket.refuseMore() } }

  private func message(_ bytes: [UInt8], from pid: Int32, in census: TaskCensus) -> Sighting? {
    guard bytes.count > Self.headerSize else { return nil }
    let header = Array(bytes[..<Self.headerSize]).littleEndianWords
    let time = min(Nanoseconds(Int64(clamping: header[0])), .now)
    let ownTID = Int32(clamping: header[1])
    // In a PID namespace of its own, a thread knows itself by another ID.
    let threads = census.processes[pid]?.threads ?? [:]
    let tid = threads[ownTID] == nil ? threads.first { $0.value.ownTID == ownTID }?.key ?? ownTID : ownTID
    return .message(
      String(decoding: bytes[Self.headerSize...], as: UTF8.self), from: TaskID(pid: pid, tid: tid), at: time)
  }
}
