import CHeapProtocol
import SharkCollector
import SharkConvert
import SharkModel
import SharkSystem

/// One program in one process, from its agent's greeting until it ends or calls `exec`.
final class AgentProcess {
  private final class Thread {
    let task: TaskID
    let heap: HeapThread
    var text: [UInt8] = []

    init(_ task: TaskID, _ heap: HeapThread) { (self.task, self.heap) = (task, heap) }
  }

  let pid: Int32
  let start: Nanoseconds
  let isFork: Bool
  let heap = ProcessHeap()
  let ring: HeapRing
  private(set) var snapshot: ProcessSnapshot
  var growth = MemoryGrowth()
  /// A time by which it had stopped writing, and whether that was by `exec`.
  var end: (time: Nanoseconds, isExec: Bool)?
  var hasBegun = false
  /// How many looks in a row have found it running another program than its agent told of.
  var strangeLooks = 0
  private(set) var exitTime: Nanoseconds?
  private(set) var lostCount: Int64 = 0

  let ownPID: Int32
  private let converter: Converter
  private let agenda: Agenda
  private let storesArguments: Bool
  private let untraced: UntracedCode
  private var threads: [Int32: Thread] = [:]
  private var stuckSince: Nanoseconds?

  init(
    _ greeting: shark_heap_greeting, from pid: Int32, ring: HeapRing, converter: Converter, agenda: Agenda,
    storesArguments: Bool, untraced: UntracedCode
  ) {
    self.untraced = untraced
    if greeting.is_fork == 0 { untraced.noteGreeting(from: greeting.pid) }
    (self.pid, ownPID, self.ring, isFork) = (pid, greeting.pid, ring, greeting.is_fork != 0)
    (self.converter, self.agenda, self.storesArguments) = (converter, agenda, storesArguments)
    (start, snapshot) = (min(.now, Nanoseconds(Int64(clamping: greeting.time))), ProcessSnapshot(pid: pid, name: ""))
    (snapshot.parent, snapshot.time) = (ownPID == pid ? greeting.parent : LiveProcess(pid).summary?.parent, start)
    snapshot.threads = [(pid, "")]
  }

  /// Handles its slots up to `time`, and returns whether there were any. With `isLast`, no more will be filled.
  func read(upTo time: Nanoseconds, isLast: Bool) throws(Failure) -> Bool {
    guard let tracker = converter.heap else { return false }
    let (now, ring, heap, converter) = (Nanoseconds.now, ring, heap, converter)
    var latest: (tid: Int32, thread: HeapThread)?
    // The agent goes on writing meanwhile, and must not keep the recorder here.
    var (count, holes) = (0, 0)
    while count < 2 * Int(SHARK_HEAP_SLOTS) {
      count += 1
      guard let slot = ring.first else {
        // A thread that died while it filled its slots had not finished its call either.
        guard ring.backlog > 0, isLast ? holes < SHARK_HEAP_SLOTS : skipsHole(at: now) else { break }
        holes += 1
        ring.advance()
        continue
      }
      if slot.hasTime && slot.time > time && slot.time < now + .seconds(10) { break }
      ring.advance()
      stuckSince = nil
      let (kind, address, at) = (slot.kind, slot.words.1, min(slot.time, time, now))
      if kind == SHARK_HEAP_RELEASE {
        tracker.release(address, in: heap, isTemporary: slot.detail == 1, at: at)
      } else if kind == SHARK_HEAP_FRAMES || kind == SHARK_HEAP_ALLOCATE {
        if latest?.tid != slot.tid { latest = (slot.tid, thread(of: slot).heap) }
        guard let thread = latest?.thread else { continue }
        if kind == SHARK_HEAP_FRAMES {
          thread.setFrames(slot.words, count: slot.detail & 3, after: slot.detail >> 2 & (Int(SHARK_HEAP_DEEPEST) - 1))
        } else if address != 0 && slot.words.2 < 1 << 47 {
          thread.keepFrames(slot.detail)
          converter.allocate(address, size: Int64(slot.words.2), by: thread, at: at)
        }
      } else {
        latest = nil
        try handleRare(slot, at: at)
      }
    }
    return count > 1
  }

  /// A thread that jumped out of the agent, from a signal handler, leaves slots empty for ever, and all others would wait.
  private func skipsHole(at now: Nanoseconds) -> Bool {
    stuckSince = ring.isFull || stuckSince != nil ? stuckSince ?? now : nil
    guard let stuckSince, now - stuckSince > .seconds(2) else { return false }
    lostCount += 1
    ring.forgetStacks()
    for thread in threads.values { thread.heap.keepFrames(0) }
    return true
  }

  private func thread(of slot: HeapRing.Slot) -> Thread {
    if let known = threads[slot.tid] { return known }
    let task = TaskID(pid: pid, tid: slot.tid == ownPID ? pid : slot.tid)
    let thread = Thread(task, converter.thread(task, of: heap, at: start))
    threads[slot.tid] = thread
    return thread
  }

  private func handleRare(_ slot: HeapRing.Slot, at time: Nanoseconds) throws(Failure) {
    guard let tracker = converter.heap else { return }
    let (address, isSet, thread) = (slot.words.1, slot.detail == 1, thread(of: slot))
    switch slot.kind {
    case SHARK_HEAP_RESIZING: tracker.beginResizing(address, by: thread.heap, isTemporary: isSet)
    case SHARK_HEAP_RESIZED: tracker.endResizing(by: thread.heap, hasFailed: isSet, at: time)
    case SHARK_HEAP_TEXT where thread.text.count < 16 << 20:
      withUnsafeBytes(of: slot.words) { thread.text += $0.prefix(slot.detail) }
    case SHARK_HEAP_NOTE:
      try note(Int32(clamping: slot.detail), exchange(&thread.text, with: []), from: thread.task, at: time)
    default: lostCount += 1
    }
    if slot.kind == SHARK_HEAP_NOTE && slot.detail == SHARK_HEAP_THREAD_END { threads[slot.tid] = nil }
  }

  private func note(_ kind: Int32, _ bytes: [UInt8], from task: TaskID, at time: Nanoseconds) throws(Failure) {
    let text = String(decoding: bytes, as: UTF8.self)
    switch kind {
    case SHARK_HEAP_MAPS:
      snapshot.code = text.split(separator: "\n").compactMap(MappedRegion.init(mapsLine:))
      converter.tasks.adopt(snapshot)
    case SHARK_HEAP_CMDLINE where storesArguments:
      snapshot.arguments = bytes.prefix(Limits.nameBytes).dropLast().zeroSeparatedWords
    case SHARK_HEAP_STATUS:
      growth.note(status: text, isNew: true)
      if snapshot.name.isEmpty { snapshot.name = text.field("Name") ?? "" }
    case SHARK_HEAP_THREAD_NAME: converter.handle(.rename(task, name: String(text.prefix(15))), at: time, source: nil)
    // The main thread stands for the process, which may go on without it.
    case SHARK_HEAP_THREAD_END where task.tid != pid: converter.handle(.exit(task), at: time, source: nil)
    case SHARK_HEAP_EXIT: exitTime = time
    case SHARK_HEAP_EXEC: untraced.noteExec(text)
    case SHARK_HEAP_EXEC_FAILED: untraced.noteFailedExec(text)
    case SHARK_HEAP_DEEP_BOUND: untraced.noteDeepBound(text)
    case SHARK_HEAP_MESSAGE: try agenda.handle(mappedPath: "/memfd:" + text, of: task, at: time)
    default: break
    }
  }
}
