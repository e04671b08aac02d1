import SharkModel

/// What a futex is for. Locks and condition variables make the same calls, so only the functions around those can tell.
package enum FutexUse: String, Sendable {
  case mutex
  case readWriteLock = "rwlock"
  /// A condition variable, a semaphore, a barrier, a join or a parked worker: a wait for work, and not for a turn.
  case condition
  case unknown

  package var isLock: Bool { self == .mutex || self == .readWriteLock }

  /// In lower case. The innermost function that has any decides, and within it the first in this list.
  private static let marks: KeyValuePairs<FutexUse, [String]> = [
    .readWriteLock: ["rwlock", "shared_mutex"],
    .mutex: ["mutex", "lll_lock_wait", "lock_contended", "unfair_lock"],
    .condition: [
      "pthread_cond", "condvar", "condition_variable", "sem_wait", "sem_timedwait", "sem_clockwait", "sema", "barrier",
      "pthread_join", "pthread_clockjoin", "::park", "parker", "atomic_futex", "atomic_wait",
    ],
  ]
  /// Further out, the functions are the program's, and their names say nothing of this wait.
  private static let deepestFrame = 8

  /// `names` run from the leaf of a waiting thread's stack.
  package init(names: some Sequence<String>) {
    let found = names.prefix(Self.deepestFrame).compactMap { name in
      let lower = name.lowercased()
      return Self.marks.first { $0.value.contains(where: lower.has) }?.key
    }
    self = found.first ?? .unknown
  }

  /// Whether it only takes or releases a lock for its caller.
  static func isPlumbing(_ function: Function) -> Bool {
    let name = function.name.drop { $0 == "_" }
    let starts = ["pthread_", "GI_", "lll_", "futex_", "gthread_", "glibcxx_", "parking_lot", "lock_api::"]
    return starts.contains(where: name.hasPrefix) || name == "syscall" || function.module == "Synchronization"
      || function.isStandardLibrary || function.isSwiftPlumbing || function.kind == .marker
      || function.file.hasPrefix("/usr/include/")
  }
}
