import SharkModel

/// Texts by descriptor. It is asked at most calls, so the usual small numbers need no hashing.
struct DescriptorTexts {
  private var low: [Int64] = []
  private var others: [Int64: Int64] = [:]

  private static let lowCount: Int64 = 256

  subscript(descriptor: Int64) -> Int64 {
    get {
      guard (0..<Self.lowCount).contains(descriptor) else { return others[descriptor] ?? .unknown }
      return descriptor < low.count ? low[Int(descriptor)] : .unknown
    }
    set {
      guard (0..<Self.lowCount).contains(descriptor) else {
        others[descriptor] = newValue == .unknown ? nil : newValue
        return
      }
      while low.count <= descriptor { low.append(.unknown) }
      low[Int(descriptor)] = newValue
    }
  }
}

/// A process's descriptors, where only `/proc` can name them. A name holds from its reading until a call that could put
/// another file in its place, so a descriptor's first calls have none.
final class DescriptorTable {
  private(set) var texts = DescriptorTexts()
  private var asked: Set<Int64> = []
  /// When those that are being read, or all, were last touched.
  private var changes: [Int64: Nanoseconds] = [:]
  private var lastWholeChange = Nanoseconds.zero
  /// Set once its descriptors can change with no call of its own, or differ between its threads.
  private var isUntrustworthy = false

  private static let (sharesFiles, isThread): (Int64, Int64) = (0x400, 0x10000)

  /// For a child. Another thread could have changed a descriptor between the copy and its record.
  func forked(isOfLoneThread: Bool) -> DescriptorTable {
    let child = DescriptorTable()
    if isOfLoneThread { child.texts = texts }
    child.isUntrustworthy = isUntrustworthy
    return child
  }

  /// Whether to have it read now.
  func wantsReading(of descriptor: Int64) -> Bool { !isUntrustworthy && asked.insert(descriptor).inserted }

  func add(_ text: Int64, of descriptor: Int64, readAt start: Nanoseconds) {
    guard asked.remove(descriptor) != nil else { return }
    let changed = max(changes.removeValue(forKey: descriptor) ?? .zero, lastWholeChange)
    if changed < start && !isUntrustworthy { texts[descriptor] = text }
  }

  /// Call it both as a call begins and as it returns.
  func note(_ call: String, first: Int64, second: Int64, at time: Nanoseconds) {
    switch call {
    case "close": forget(first, at: time)
    case "dup2", "dup3": forget(second, at: time)
    case "chdir", "fchdir": forget(SystemCall.workingFolder, at: time)
    case "close_range", "execve", "execveat": forgetAll(at: time)
    case "clone" where first & (Self.sharesFiles | Self.isThread) == Self.sharesFiles,
      "unshare" where first & Self.sharesFiles != 0, "io_uring_enter":
      isUntrustworthy = true
      forgetAll(at: time)
    default: break
    }
  }

  func forgetAll(at time: Nanoseconds) {
    texts = DescriptorTexts()
    lastWholeChange = max(lastWholeChange, time)
  }

  private func forget(_ descriptor: Int64, at time: Nanoseconds) {
    texts[descriptor] = .unknown
    if asked.contains(descriptor) { changes[descriptor] = time }
  }
}
