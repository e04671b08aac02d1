import SharkConvert
import SharkModel
import SharkRuntimes
import SharkSystem

/// Reads the stack and the runtime's frames of a thread that stands still.
final class StackReader {
  private let link: SamplerLink
  private let walker = OutsideWalker()
  /// Its pages are reused, so that a stopped thread does not wait for Shark's page faults.
  private var scratch: [UInt8] = []
  private var count = 0
  private var found: OutsideWalker.Result?

  private static let largestStack: UInt64 = 64 << 20
  /// What is copied of a stack whose top is not known: a goroutine's, a fiber's or a signal handler's.
  private static let foreignStackBytes = 64 << 10
  /// The same for a blocked thread, which keeps no one waiting, and whose thread pointer cannot be read.
  private static let blockedStackBytes = 256 << 10
  /// The program's first function may look at the word where the kernel started its stack.
  private static let margin: UInt64 = 64
  private static let longestChain = 127
  /// Above these bits, a return address may be signed.
  private static let addressMask: UInt64 = Machine.architecture == .arm64 ? 1 << 48 - 1 : .max

  init(link: SamplerLink) { self.link = link }

  /// `threadPointer` is nil for a blocked thread.
  func read(_ thread: WatchedThread, stackPointer: UInt64, threadPointer: UInt64?) {
    let wanted =
      distanceToTop(of: thread, from: stackPointer, threadPointer: threadPointer)
      ?? (threadPointer == nil ? Self.blockedStackBytes : Self.foreignStackBytes)
    if scratch.count < wanted { scratch = [UInt8](repeating: 0, count: max(wanted, 2 * scratch.count)) }
    count = copy(0..<wanted, from: stackPointer, of: thread.task.tid)
    if count == 0 { count = copyAboveUntouchedPages(wanted, from: stackPointer, of: thread.task.tid) }
    found = link.runtimes.withLock { $0[thread.task.pid] }.flatMap { runtime in
      walker.walk(
        thread.task, ownTID: thread.ownTID, threadPointer: threadPointer, in: runtime,
        salt: link.pythonSalt.load(ordering: .relaxed))
    }
  }

  /// The return addresses that the kernel's own walk would give, where that leads off the stack that was just read. Go calls
  /// the vDSO and C on another stack than the goroutine's.
  func followFramePointers(of thread: WatchedThread, from registers: ThreadRegisters) -> [UInt64] {
    var chain: [UInt64] = []
    var link = registers.framePointer
    var hasLeftCopy = false
    while chain.count < Self.longestChain && link >= Machine.pageSize && link % 8 == 0 {
      let offset = link &- registers.stackPointer
      let isInCopy = offset < max(0, count - 15)
      let record =
        isInCopy
        ? scratch.withUnsafeBytes { bytes in
          [0, 8].map { bytes.loadUnaligned(fromByteOffset: Int(offset) + $0, as: UInt64.self) }
        } : LiveProcess(thread.task.tid).words(at: link, count: 2)
      guard let record, case let caller = record[1] & Self.addressMask,
        thread.process.code.region(at: RuntimeAddress(caller)) != nil
      else { break }
      hasLeftCopy = hasLeftCopy || !isInCopy
      chain.append(caller)
      link = record[0]
    }
    return hasLeftCopy ? chain : []
  }

  /// What was last read. The code objects that are new in it go into the log.
  func take(into log: SightingLog) -> (stack: [UInt8], runtime: RuntimeReading?) {
    if let chain = found?.chain {
      walker.noteUse(of: chain)
      if !chain.newCode.isEmpty { log.add(.pythonCode(chain)) }
    }
    link.waitingBytes.add(count, ordering: .relaxed)
    return (Array(scratch[..<count]), found?.reading)
  }

  /// Returns how many bytes it could read.
  private func copy(_ part: Range<Int>, from start: UInt64, of tid: Int32) -> Int {
    scratch.withUnsafeMutableBytes { bytes in
      let room = UnsafeMutableRawBufferPointer(rebasing: bytes[part])
      return max(0, ProcessMemory.read(tid, at: start &+ UInt64(part.lowerBound), into: room))
    }
  }

  /// A main stack grows as it is touched, so a new frame may start below its mapping. Such pages hold zeros.
  private func copyAboveUntouchedPages(_ wanted: Int, from start: UInt64, of tid: Int32) -> Int {
    let pageSize = Machine.pageSize
    let boundaries = Array(stride(from: pageSize - Int(start % UInt64(pageSize)), to: wanted, by: pageSize))
    let first = boundaries.partitionPoint { copy($0..<$0 + 1, from: start, of: tid) == 1 }
    guard first < boundaries.count else { return 0 }
    let offset = boundaries[first]
    scratch.replaceSubrange(..<offset, with: repeatElement(0, count: offset))
    return offset + copy(offset..<wanted, from: start, of: tid)
  }

  /// The C library puts a thread's control block at the top of its stack. On x86-64 that block starts with its own address.
  private func distanceToTop(of thread: WatchedThread, from stackPointer: UInt64, threadPointer: UInt64?) -> Int? {
    let belowStart = thread.process.program.stackStart &- stackPointer
    if belowStart < Self.largestStack { return Int(belowStart + Self.margin) }
    guard let pointer = threadPointer ?? thread.stackTop?.threadPointer, pointer &- stackPointer < Self.largestStack
    else { return nil }
    if thread.stackTop?.threadPointer != pointer {
      let first = LiveProcess(thread.task.tid).words(at: pointer, count: 1)
      // The main thread's is elsewhere, unless another thread forked it.
      let isMain = thread.task.tid == thread.task.pid && !thread.process.isForked
      thread.stackTop = (pointer, !isMain && (Machine.architecture == .amd64 ? first == [pointer] : first != nil))
    }
    return thread.stackTop?.isTop == true ? Int(pointer - stackPointer) : nil
  }
}
