import CLinux
import Glibc
import SharkModel

/// Lets the thread that makes it wake at exact times, also from a call that takes no timeout.
package final class Alarm {
  private var timer: timer_t?

  /// A signal that comes just before the call is missed, so it repeats.
  private static let repetition = Nanoseconds.microseconds(200)
  /// A real-time signal that nothing else in Shark uses.
  private static let signal: Int32 = 41

  package init() throws(SystemError) {
    _ = shark_set_timer_slack(1)
    try systemCall("sigaction") { shark_set_signal_action(Self.signal) { _, _, _ in } }
    var set = sigset_t()
    sigemptyset(&set)
    sigaddset(&set, Self.signal)
    pthread_sigmask(SIG_UNBLOCK, &set, nil)
    var created: timer_t?
    try systemCall("timer_create") { shark_create_thread_timer(Self.signal, &created) }
    timer = created
  }

  deinit { timer_delete(timer) }

  package func sleep(until time: Nanoseconds) {
    var deadline = timespec(time)
    while clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, nil) == EINTR {}
  }

  /// A call in `body` that still waits at `time` ends with EINTR.
  package func interrupting<Result>(at time: Nanoseconds, _ body: () -> Result) -> Result {
    var setting = itimerspec(it_interval: timespec(Self.repetition), it_value: timespec(time))
    timer_settime(timer, TIMER_ABSTIME, &setting, nil)
    let result = body()
    setting = itimerspec()
    timer_settime(timer, 0, &setting, nil)
    return result
  }
}

extension timespec {
  fileprivate init(_ time: Nanoseconds) {
    let (seconds, rest) = time.count.quotientAndRemainder(dividingBy: Nanoseconds.seconds(1).count)
    self.init(tv_sec: Int(seconds), tv_nsec: Int(rest))
  }
}
