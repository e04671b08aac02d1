import SharkModel

/// The one answer to "keep this event?". It changes in the events' own time, between one event and the next, so it
/// reads no clock and does not depend on how far behind the recorder is.
package final class Admission {
  /// False during a delay, and between the periods of a schedule.
  private var isOn: Bool
  package private(set) var isPaused: Bool
  /// Nothing past this time is kept, however late the recorder is in stopping its sources.
  package private(set) var deadline = Nanoseconds.never
  package private(set) var isPastDeadline = false
  private var remaining: Int
  /// Called just before a kept stretch starts or ends, with the time of that.
  var willChange: (Nanoseconds) -> Void = { _ in }

  /// `limit` is the most events to keep.
  package init(isOn: Bool = true, isPaused: Bool = false, limit: Int? = nil) {
    self.isOn = isOn
    self.isPaused = isPaused
    remaining = limit ?? .max
  }

  /// Whether an event that happens now is kept.
  package var isOpen: Bool { isOn && !isPaused && !isOver }
  package var hasReachedLimit: Bool { remaining <= 0 }
  /// Whether it will never open again. Until then, the end of an event that was kept counts, even during a pause.
  package var isOver: Bool { isPastDeadline || hasReachedLimit }

  /// Counts kept events towards the limit.
  package func spend(_ count: Int) { remaining -= count }

  package func setOn(_ isOn: Bool, at time: Nanoseconds) {
    willChange(time)
    self.isOn = isOn
  }

  /// Going from one kept stretch straight to the next also cuts the events that are under way.
  package func setPaused(_ isPaused: Bool, at time: Nanoseconds) {
    willChange(time)
    self.isPaused = isPaused
  }

  /// Of several deadlines, the earliest holds.
  package func setDeadline(_ time: Nanoseconds) { deadline = min(deadline, time) }

  /// All events up to the deadline have been handled.
  package func passDeadline() {
    willChange(deadline)
    isPastDeadline = true
  }
}
