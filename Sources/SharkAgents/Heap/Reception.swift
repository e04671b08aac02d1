import CHeapProtocol
import Glibc
import SharkModel
import SharkSystem

/// A process whose agent has greeted.
struct Arrival {
  let greeting: Greeting
  /// In the recorder's PID namespace.
  let pid: Int32
  /// Nil where it cannot be traced, which has been counted.
  let ring: HeapRing?
  let inheritance: Inheritance
}

/// Takes greetings: those of new programs from a socket, and those of forked children from their family's memory.
final class Reception {
  let socket: LocalSocket
  let socketName = "shark-heap-\(UInt64.random(in: 0...UInt64.max))"
  /// Anyone can see the socket's name; only the command has this.
  let token = UInt64.random(in: 0...UInt64.max)

  private let untraced: UntracedCode
  private var families: [ProcessFamily] = []
  /// Given up while greetings are received. At the limit on open files, a family can then still be told not to wait.
  private var spareDescriptor: FileDescriptor?
  /// The kernel's IDs end below the first of these.
  private var nextMadeUpPID: Int32 = 1 << 22

  /// So that a stream of new programs cannot keep the recorder here.
  private static let mostDatagramsAtOnce = 1024

  init(untraced: UntracedCode) throws(Failure) {
    self.untraced = untraced
    socket = try attempt("listen for the agent") { [socketName] () throws(SystemError) in
      try LocalSocket(receivingAs: socketName)
    }
    reserveDescriptor()
  }

  /// Where this fails, a family that cannot be received gives up by itself, only later.
  private func reserveDescriptor() { spareDescriptor = try? FileDescriptor(handleOf: "/") }

  /// Those since the last call, in the order of their greetings.
  func takeArrivals(at now: Nanoseconds) -> [Arrival] {
    // The socket comes first: a child that calls exec has greeted in its family before, and that must not be missed.
    var arrivals = receivePrograms()
    var children: [(ring: HeapRing, place: ProcessFamily.RingPlace, family: ProcessFamily)] = []
    for family in exchange(&families, with: []) {
      // Asked before the poll, so that the poll is sure to be the last one needed.
      let isDeserted = family.isDeserted
      children += family.poll(at: now).map { ($0.ring, $0.place, family) }
      if isDeserted {
        family.closeBooks(at: now)
      } else {
        families.append(family)
      }
    }
    // Only now, so that its list of processes is later than every greeting.
    var finder = RingOwnerFinder()
    for (ring, place, family) in children {
      let greeting = Greeting(ring.greeting)
      let isTranslated = family.hasOwnPIDs || greeting.hasOwnPIDs || greeting.ownPID <= 0
      let pid = isTranslated ? finder.owner(of: place, ownPID: greeting.ownPID) : greeting.ownPID
      arrivals.append(Arrival(greeting: greeting, pid: pid ?? makeUpPID(), ring: ring, inheritance: family.inheritance))
    }
    return arrivals.sorted { $0.greeting.time < $1.greeting.time }
  }

  /// For a child in another PID namespace that has gone before its ID could be learnt.
  private func makeUpPID() -> Int32 {
    defer { nextMadeUpPID += 1 }
    return nextMadeUpPID
  }

  private func receivePrograms() -> [Arrival] {
    spareDescriptor = nil
    defer { reserveDescriptor() }
    var arrivals: [Arrival] = []
    for _ in 0..<Self.mostDatagramsAtOnce {
      guard let (bytes, pid, file) = socket.receiveDatagram() else { break }
      // Anything else is a stranger's. An agent whose token was altered stays unanswered in the launch book.
      guard bytes.count == MemoryLayout<shark_heap_greeting>.size, pid > 0 else { continue }
      let raw = bytes.withUnsafeBytes { $0.loadUnaligned(as: shark_heap_greeting.self) }
      if raw.token == token { arrivals.append(admit(Greeting(raw), from: pid, file: file)) }
    }
    return arrivals
  }

  private func admit(_ greeting: Greeting, from pid: Int32, file: FileDescriptor?) -> Arrival {
    let refused = Arrival(greeting: greeting, pid: pid, ring: nil, inheritance: Inheritance())
    guard let file else {
      // The kernel drops a descriptor for which the receiver has no room: unix(7).
      untraced.add(greeting.obstacle ?? .recorderHasNoDescriptor, of: greeting.name)
      return refused
    }
    do {
      let family = try ProcessFamily(file, name: greeting.name, hasOwnPIDs: pid != greeting.ownPID, untraced: untraced)
      families.append(family)
      return Arrival(greeting: greeting, pid: pid, ring: family.ring(at: 0), inheritance: family.inheritance)
    } catch {
      untraced.add(Obstacle(error), of: greeting.name)
      ProcessFamily.refuse(file)
      return refused
    }
  }

  /// No more children are taken on. Those that have greeted can still be taken.
  func closeFamilies() {
    for family in families { family.close() }
  }

  func closeBooks() {
    for family in exchange(&families, with: []) { family.closeBooks(at: .now) }
  }

  /// From now on, no process waits for the recorder.
  func close() {
    closeFamilies()
    socket.refuseMore()
  }
}
