import Glibc
import SharkConvert
import SharkModel
import SharkPerf
import SharkSystem
import Synchronization

/// The processes that have a runtime to read, and the switches of their threads. The recorder's threads share it.
final class PinnedTargets: Sendable {
  struct Target {
    let runtime: MappedRuntime
    let switches: SwitchLog
    /// The thread's ID in its own PID namespace.
    let ownTID: Int32
    let salt: UInt64
  }

  /// What has kept a thread from being read.
  enum Obstacle: Sendable {
    case denied, lockedMemory
  }

  private struct State {
    var runtimes: [Int32: MappedRuntime] = [:]
    /// Nil for a thread that cannot be watched.
    var threads: [Int32: (switches: SwitchLog, ownTID: Int32)?] = [:]
    var obstacles: Set<Obstacle> = []
    var salt: UInt64 = 0
  }

  private let state = Mutex(State())

  /// Up to this many threads are watched from their start. Others are from their first sample, which is then not read.
  private static let mostEarlyThreads = 64

  var isEmpty: Bool { state.withLock { $0.runtimes.isEmpty } }
  var hasPython: Bool {
    state.withLock { $0.runtimes.values.contains { if case .python = $0 { true } else { false } } }
  }
  var obstacles: Set<Obstacle> { state.withLock { $0.obstacles } }

  func runtime(of pid: Int32) -> MappedRuntime? { state.withLock { $0.runtimes[pid] } }
  func set(_ runtime: MappedRuntime?, of pid: Int32) {
    state.withLock { $0.runtimes[pid] = runtime?.replacing($0.runtimes[pid]) }
  }
  func setSalt(_ salt: UInt64) { state.withLock { $0.salt = salt } }

  func forget(thread tid: Int32) {
    // Closing its event takes a moment, for which no reader should wait.
    let removed = state.withLock { $0.threads.removeValue(forKey: tid) }
    withExtendedLifetime(removed) {}
  }

  func noteDenial(of pid: Int32) {
    state.withLock {
      $0.runtimes[pid] = nil
      $0.obstacles.insert(.denied)
    }
  }

  func watchEarly(_ tid: Int32) {
    if state.withLock({ $0.threads.count < Self.mostEarlyThreads && $0.threads[tid] == nil }) { watch(tid) }
  }

  func target(for task: TaskID) -> Target? {
    let (runtime, thread, salt) = state.withLock { ($0.runtimes[task.pid], $0.threads[task.tid], $0.salt) }
    guard let runtime else { return nil }
    if thread == nil { watch(task.tid) }
    guard let (switches, ownTID) = thread ?? nil else { return nil }
    return Target(runtime: runtime, switches: switches, ownTID: ownTID, salt: salt)
  }

  private func watch(_ tid: Int32) {
    do {
      let thread = (try SwitchLog(thread: tid), LiveProcess(tid).ownID ?? tid)
      state.withLock { if $0.threads[tid] == nil { $0.threads[tid] = thread } }
    } catch {
      guard error.code != ESRCH else { return }
      state.withLock {
        $0.threads[tid] = .some(nil)
        $0.obstacles.insert(error.code == EACCES ? .denied : .lockedMemory)
      }
    }
  }
}
