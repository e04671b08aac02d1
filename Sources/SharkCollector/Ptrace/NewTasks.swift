import SharkModel
import SharkSystem

/// Finds the threads and processes that begin in Shark's PID namespace, by the IDs that the kernel hands out in turn.
struct NewTasks {
  private let lastIDFile = ProcFile("/proc/sys/kernel/ns_last_pid")
  private let loadFile = ProcFile("/proc/loadavg")
  private var lastID: Int32?
  /// IDs that showed nothing. Most have ended, but a `fork` takes its ID before the task appears.
  private var absent: [(id: Int32, since: Nanoseconds, nextTry: Nanoseconds)] = []

  /// With more at once, listing all processes is quicker.
  private static let mostIDs: Int32 = 4096
  private static let patience = Nanoseconds.seconds(1)

  init() { lastID = latestID }

  /// The first file needs CONFIG_CHECKPOINT_RESTORE, and some containers imitate the second.
  private var latestID: Int32? {
    func number(in file: ProcFile, after count: Int) -> Int32? {
      file.read { text in
        var text = text
        text.skip(words: count)
        return text.integer() as Int32
      }
    }
    return number(in: lastIDFile, after: 0) ?? number(in: loadFile, after: 4)
  }

  /// Offers each new ID to `take`, which says whether there was such a task. Returns false where the new ones cannot be
  /// told, as when the IDs have wrapped around.
  mutating func find(at now: Nanoseconds, take: (Int32) -> Bool) -> Bool {
    absent = absent.compactMap { id, since, nextTry in
      guard now >= nextTry else { return (id, since, nextTry) }
      return take(id) || now - since > Self.patience ? nil : (id, since, now + Nanoseconds(3 * (now - since).count))
    }
    let previous = exchange(&lastID, with: latestID)
    guard let previous, let lastID, (0...Self.mostIDs).contains(lastID - previous) else { return false }
    for id in stride(from: previous + 1, through: lastID, by: 1) where !take(id) { absent.append((id, now, now)) }
    return true
  }
}
