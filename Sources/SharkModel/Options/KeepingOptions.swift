/// The flags that say which stretches to keep and when to write them, as they were given.
package struct KeepingOptions: Equatable, Sendable {
  /// Keeps only the last stretch, in segments of `segmentLength`.
  package var window: WindowLength?
  package var segmentLength: Nanoseconds?
  package var isPaused = false
  package var isBatch = false
  /// Starts a period this often.
  package var every: Nanoseconds?
  package var keepCount: Int?
  package var triggers = Triggers()

  private static let triggeredWindow = Nanoseconds.seconds(5)
  private static let segmentLengths = Nanoseconds.seconds(1)...Nanoseconds.seconds(10)

  /// `duration` is that of each period, on a schedule.
  func settled(duration: Nanoseconds?) throws(Failure) -> Retention {
    var retention = Retention(triggers: triggers, keepCount: keepCount)
    var window = window
    if triggers != Triggers() {
      let longest = max(triggers.stallLimit ?? .zero, triggers.slowLimits.values.max() ?? .zero)
      window = window ?? .time(max(Self.triggeredWindow, longest + longest))
    }
    retention.window = window.map { ($0, segmentLength ?? Self.segmentLength(for: $0)) }
    retention.regions = isBatch ? .onRequest(startsPaused: isPaused) : .whole(startsPaused: isPaused)
    if let every {
      guard duration ?? every <= every else {
        throw Failure("--duration is longer than --every.", "The duration is that of each period.")
      }
      guard !isPaused else { throw Failure("--every starts each period by itself, so it cannot be --paused.") }
      retention.regions = .scheduled(every: every, length: duration ?? every)
    }
    guard keepCount == nil || retention.isBatch || window != nil else {
      throw Failure("--keep applies to the files of --batch, --every or --window.")
    }
    return retention
  }

  /// Longer segments give joins more evidence; shorter ones keep less beyond what the window needs.
  private static func segmentLength(for window: WindowLength) -> Nanoseconds {
    guard case .time(let length) = window else { return segmentLengths.lowerBound }
    return max(segmentLengths.lowerBound, min(segmentLengths.upperBound, Nanoseconds(length.count / 4)))
  }
}

/// What saves a snapshot by itself.
package struct Triggers: Equatable, Sendable {
  package var stallLimit: Nanoseconds?
  /// As a share of one CPU.
  package var cpuLimit: Double?
  /// By the name of a signpost interval.
  package var slowLimits: [String: Nanoseconds] = [:]
}

package enum WindowLength: Equatable, Sendable, CustomStringConvertible {
  case time(Nanoseconds)
  case samples(Int)

  package var description: String {
    switch self {
    case .time(let time): time.description
    case .samples(let count): count.counting("sample")
    }
  }
}
