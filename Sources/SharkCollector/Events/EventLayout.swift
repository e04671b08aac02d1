/// What a recording's events are opened on.
///
/// An event that a thread's children inherit can write to a ring only if it is bound to one CPU. So following threads
/// takes events for each thread and each CPU, and the kernel copies them all whenever a thread starts.
enum EventLayout: Equatable {
  /// A timer and a tracker of mappings, forks and exits, for each thread and CPU.
  case perThread
  /// The timer is its own tracker, which halves the cost of starting a thread. It can never be switched off.
  case perThreadTimerOnly
  /// The timers and trackers are CPU-wide, and their records are filtered to the target. A trace's events and other
  /// sampled events follow threads.
  case timersPerCPU
  /// Those are CPU-wide too.
  case allPerCPU
  /// Every event is CPU-wide, and the target is all that they see.
  case machine

  /// What the choice depends on.
  struct Circumstances {
    var cpuCount: Int
    var threadCount = 1
    var descriptorLimit = Int.max
    /// The events that each thread would need on each CPU, beside a timer and a tracker.
    var otherEventsPerCPU = 0
    var mayWatchCPUs = false
    /// Whether there is a timer, and it stays on from the start to the end.
    var hasSteadyTimer = true
    /// What the user asked for.
    var isPerCPU: Bool?
  }

  /// Room for images, files and the like.
  static let otherDescriptors = 512
  /// From here on, CPU-wide events cost less than the copying does.
  private static let cpusOfLargeMachine = 16
  /// Past this, an ordinary user's locked memory is too little for a full stack copy and a ring of task records.
  private static let cpusWithRoomForTracker = 8

  init(for given: Circumstances) {
    func fits(_ layout: EventLayout) -> Bool { layout.descriptorCount(given) <= given.descriptorLimit }
    let isLarge = given.cpuCount >= Self.cpusOfLargeMachine
    let lacksRoom = !given.mayWatchCPUs && given.cpuCount > Self.cpusWithRoomForTracker
    if given.isPerCPU ?? (given.mayWatchCPUs && (isLarge || !fits(.perThread))) {
      self = fits(.timersPerCPU) || given.otherEventsPerCPU == 0 ? .timersPerCPU : .allPerCPU
    } else if given.isPerCPU == nil && given.hasSteadyTimer && lacksRoom {
      self = .perThreadTimerOnly
    } else {
      self = .perThread
    }
  }

  /// Whether the timers and trackers see processes that are not the target's.
  var seesStrangers: Bool { self == .timersPerCPU || self == .allPerCPU }
  var hasCPUWideTimers: Bool { seesStrangers || self == .machine }

  /// Whether threads report their CPU time as they exit. That takes one more inherited event for each CPU.
  func keepsAccounts(_ given: Circumstances) -> Bool {
    self == .perThread || (self != .machine && given.cpuCount < Self.cpusOfLargeMachine)
  }

  func descriptorCount(_ given: Circumstances) -> Int {
    // A thread also has a clock of its own; and where it has no timers, one for its descendants too.
    let perThread =
      switch self {
      case .perThread: (2 + given.otherEventsPerCPU) * given.cpuCount + 1
      case .perThreadTimerOnly: (1 + given.otherEventsPerCPU) * given.cpuCount + 1
      case .timersPerCPU: given.otherEventsPerCPU * given.cpuCount + 2
      case .allPerCPU: 2
      case .machine: 0
      }
    return given.threadCount * perThread + Self.otherDescriptors
  }
}
