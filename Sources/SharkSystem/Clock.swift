import Glibc
import SharkModel

extension Nanoseconds {
  package init(_ time: timespec) { self.init(Int64(time.tv_sec) &* 1_000_000_000 &+ Int64(time.tv_nsec)) }
  package init(_ time: timeval) { self.init(Int64(time.tv_sec) * 1_000_000_000 + Int64(time.tv_usec) * 1000) }

  /// `CLOCK_MONOTONIC`, the clock of every time stamp in a recording.
  package static var now: Nanoseconds { read(CLOCK_MONOTONIC) }
  package static var since1970: Nanoseconds { read(CLOCK_REALTIME) }
  package static var sinceBoot: Nanoseconds { read(CLOCK_BOOTTIME) }

  /// The time between the scheduler's ticks, which are what advances the coarse clock.
  package static var schedulerTick: Nanoseconds {
    var resolution = timespec()
    clock_getres(CLOCK_MONOTONIC_COARSE, &resolution)
    return Nanoseconds(resolution)
  }

  private static func read(_ clock: clockid_t) -> Nanoseconds {
    var time = timespec()
    clock_gettime(clock, &time)
    return Nanoseconds(time)
  }
}

/// Where the parts of the recorder that decide by time get the time from, so that a test can set it.
package struct RecorderClock {
  private let read: () -> Nanoseconds

  package init(_ read: @escaping () -> Nanoseconds) { self.read = read }

  package static var system: RecorderClock { RecorderClock { .now } }

  package var now: Nanoseconds { read() }
}
