import CHeapProtocol
import SharkConvert
import SharkModel
import SharkSystem

/// Reads the ring of one program in one process, from its agent's greeting until it ends or calls `exec`.
final class AgentProcess {
  /// How far one read got.
  enum Progress {
    case idle, caughtUp, outOfTime
  }

  /// Whether empty slots can still be filled.
  enum Stage {
    case running, recordingEnded, processEnded
  }

  private final class Thread {
    let task: TaskID
    let heap: HeapThread
    var text: [UInt8] = []

    init(_ task: TaskID, _ heap: HeapThread) {
      self.task = task
      self.heap = heap
    }
  }

  let program: AgentProgram
  let heap = ProcessHeap()
  let mappings = ProcessMappings()
  let ring: HeapRing
  var watch = ProcessWatch()
  var hasBegun = false
  var lostCount: Int64 { unfilledCount + malformedCount }

  private let context: HeapContext
  private var threads: [Int32: Thread] = [:]
  /// When the first slot was first found claimed and empty, and when the ring behind it was first found full.
  private var blockedSince: Nanoseconds?
  private var fullSince: Nanoseconds?
  private var unfilledCount: Int64 = 0
  /// The fresh holes that the process left as it ended. Whether they are a loss depends on how it ended.
  private var finalHoleCount: Int64 = 0
  private var malformedCount: Int64 = 0

  /// How long a thread may take to fill its slots while others wait.
  private static let holePatience = Nanoseconds.seconds(2)
  /// A time further ahead than this is not waited for: it is garbage, or from another time namespace.
  private static let furthestTime = Nanoseconds.seconds(10)
  /// The agent goes on writing during a read. No more than a ring's worth can be from before the read began.
  private static let mostSlotsAtOnce = 2 * Int(SHARK_HEAP_SLOTS)
  private static let slotsBetweenClockReadings = 4096
  private static let longestText = 16 << 20
  private static let backings = [
    SHARK_HEAP_ANONYMOUS: "anonymous", SHARK_HEAP_FILE: "file", SHARK_HEAP_RESERVED: "reserved",
  ]
  private static var largestBlock: UInt64 { 1 << 47 }

  init(_ arrival: Arrival, ring: HeapRing, context: HeapContext) {
    program = AgentProgram(arrival, context: context)
    self.ring = ring
    self.context = context
  }

  var pid: Int32 { program.pid }
  var start: Nanoseconds { program.greeting.time }

  /// Handles its slots up to `time`, or as many as it can until the clock reaches `pause`.
  func read(upTo time: Nanoseconds, stage: Stage, pausingAt pause: Nanoseconds) throws(Failure) -> Progress {
    let writer = context.writer
    let now = Nanoseconds.now
    let lastTime = stage == .processEnded ? .never : time
    let implausibleTime = now + Self.furthestTime
    let ring = ring
    let heap = heap
    var latest: (tid: Int32, thread: HeapThread)?
    for count in 0..<Self.mostSlotsAtOnce {
      if (count + 1) % Self.slotsBetweenClockReadings == 0 && .now > pause { return .outOfTime }
      guard let slot = ring.first else {
        guard skipsHole(at: now, stage: stage) else { return count == 0 ? .idle : .caughtUp }
        ring.advance()
        continue
      }
      if slot.hasTime && slot.time > lastTime && slot.time < implausibleTime { return count == 0 ? .idle : .caughtUp }
      ring.advance()
      blockedSince = nil
      if let address = ring.comingBlock { heap.expect(address) }
      let kind = slot.kind
      let at = min(slot.time, time, now)
      if kind == SHARK_HEAP_RELEASE && slot.detail == SHARK_HEAP_RUNTIME_BUFFER {
        writer.markAsRuntimeBuffer(slot.words.1, in: heap, at: at)
      } else if kind == SHARK_HEAP_RELEASE {
        writer.release(slot.words.1, in: heap, isTemporary: slot.detail == 1, at: at)
      } else if kind == SHARK_HEAP_ALLOCATE || slot.describesStack {
        if latest?.tid != slot.tid { latest = (slot.tid, thread(of: slot).heap) }
        if let thread = latest?.thread { handleAllocation(slot, by: thread, at: at) }
      } else {
        latest = nil
        try handleRare(slot, at: at)
        // A note can take long, as when it has a file opened.
        if kind == SHARK_HEAP_NOTE && .now > pause { return .outOfTime }
      }
    }
    return .caughtUp
  }

  @inline(__always)
  private func handleAllocation(_ slot: HeapRing.Slot, by thread: HeapThread, at time: Nanoseconds) {
    let (_, address, size) = slot.words
    if slot.kind == SHARK_HEAP_FRAMES {
      let kept = (slot.detail >> SHARK_HEAP_KEPT_SHIFT) % Int(SHARK_HEAP_DEEPEST)
      thread.setFrames(slot.words, count: slot.detail & Int(SHARK_HEAP_ADDED_MASK), after: kept)
    } else if slot.kind == SHARK_HEAP_PYTHON_LINK {
      thread.python.keep(slot.detail, adding: slot.pythonLink)
    } else if slot.kind == SHARK_HEAP_TASK_ENTRY {
      thread.tasks.keep(slot.detail, adding: slot.taskEntry)
    } else if address != 0 && size < Self.largestBlock {
      thread.keepFrames(slot.detail)
      context.tasks.code.jit.pass(to: time)
      let stack = context.writer.isOpen ? context.stacks.stack(of: thread) : .absent
      context.writer.allocate(address, size: Int64(size), stack: stack, by: thread, at: time)
    } else {
      countMalformed()
    }
  }

  private func handleRare(_ slot: HeapRing.Slot, at time: Nanoseconds) throws(Failure) {
    let thread = thread(of: slot)
    switch slot.kind {
    case SHARK_HEAP_RESIZING: context.writer.beginResizing(slot.words.1, by: thread.heap, isTemporary: slot.detail == 1)
    case SHARK_HEAP_RESIZED: context.writer.endResizing(by: thread.heap, hasFailed: slot.detail == 1, at: time)
    case SHARK_HEAP_MAP, SHARK_HEAP_UNMAP: handleMapping(slot, by: thread.heap, at: time)
    case SHARK_HEAP_TEXT where thread.text.count < Self.longestText:
      withUnsafeBytes(of: slot.words) { thread.text += $0.prefix(slot.detail) }
    case SHARK_HEAP_NOTE:
      let kind = Int32(clamping: slot.detail)
      if try !program.note(kind, exchange(&thread.text, with: []), from: thread.task, at: time) { countMalformed() }
      if kind == SHARK_HEAP_THREAD_END { threads[slot.tid] = nil }
    default: countMalformed()
    }
  }

  private func handleMapping(_ slot: HeapRing.Slot, by thread: HeapThread, at time: Nanoseconds) {
    let (_, start, size) = slot.words
    guard start < 1 << 62, size < Self.largestBlock else { return countMalformed() }
    let writer = context.mappings
    if slot.kind == SHARK_HEAP_MAP {
      guard start != 0, size != 0 else { return countMalformed() }
      thread.keepFrames(slot.detail & Int(SHARK_HEAP_DEPTH_MASK))
      context.tasks.code.jit.pass(to: time)
      let backing = Self.backings[Int32(clamping: slot.detail >> SHARK_HEAP_BACKING_SHIFT)]
      let stack = context.stacks.stack(of: thread)
      writer.map(start..<start + size, backing: backing, stack: stack, by: thread, in: mappings, at: time)
    } else if slot.detail == SHARK_HEAP_MOVE_FAILED {
      writer.undoMove(by: thread, in: mappings, at: time)
    } else {
      writer.unmap(start..<start + size, in: mappings, mover: slot.detail == SHARK_HEAP_MOVING ? thread : nil, at: time)
    }
  }

  private func thread(of slot: HeapRing.Slot) -> Thread {
    if let known = threads[slot.tid] { return known }
    let task = slot.tid == program.greeting.ownPID ? program.mainTask : TaskID(pid: pid, tid: slot.tid)
    let thread = Thread(task, HeapThread(context.tasks.entry(for: task, at: start), heap: heap))
    threads[slot.tid] = thread
    return thread
  }

  /// Whether to pass over the first slot, which is empty. A hole is a slot that is claimed and empty.
  private func skipsHole(at now: Nanoseconds, stage: Stage) -> Bool {
    guard ring.backlog > 0 else { return false }
    if blockedSince == nil {
      blockedSince = now
      fullSince = nil
    }
    switch stage {
    case .running:
      // A thread that jumped out of the agent, from a signal handler, leaves a hole for ever, and all others would wait.
      if fullSince == nil && ring.isFull { fullSince = now }
      guard now - (fullSince ?? now) > Self.holePatience else { return false }
      ring.forgetStacks()
      for thread in threads.values {
        thread.heap.keepFrames(0)
        thread.heap.python.keep(0, adding: nil)
        thread.heap.tasks.keep(0, adding: nil)
      }
      countUnfilled()
    case .recordingEnded, .processEnded:
      if now - (blockedSince ?? now) > Self.holePatience {
        countUnfilled()
      } else if stage == .processEnded {
        finalHoleCount += 1
      }
    }
    return true
  }

  /// Holds what was read against the ring's head. Call it once, after the last read.
  func closeBooks() {
    ring.close()
    // A call that was under way when the recording ended, or when `exit` or `exec` ended its thread, never returned.
    if finalHoleCount > 0 && program.exitTime == nil && !program.isInExec { countUnfilled(finalHoleCount) }
    // The last read passes over holes, so it stops short only of a head that no writer could have reached.
    if ring.backlog > 0 { countMalformed() }
  }

  private func countUnfilled(_ count: Int64 = 1) {
    if unfilledCount == 0 { context.untraced.add(.unfilledSlots, of: program.greeting.name) }
    unfilledCount += count
  }

  private func countMalformed() {
    if malformedCount == 0 { context.untraced.add(.overwritten, of: program.greeting.name) }
    malformedCount += 1
  }
}
