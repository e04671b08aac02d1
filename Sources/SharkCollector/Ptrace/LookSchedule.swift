import Glibc
import SharkModel

/// Says when the ptrace sampler looks at its target: at random times, so that no rhythm of the program's can line up
/// with them.
///
/// On a busy machine the sampler may have to wait for a CPU, and then gets one at the scheduler's tick, or when the
/// target blocks. Such a look would favour those moments, and leaving it out would slight them. So it is tried again
/// whole ticks later, at the same place between two ticks. The delay doubles each time, since the scheduler favours a thread
/// that has used less than its share.
struct LookSchedule<Generator: RandomNumberGenerator> {
  enum Verdict {
    case onTime, late, tryAgain
  }

  private(set) var next: Nanoseconds
  /// The recent average of the time between looks.
  private var meanGap: Nanoseconds
  /// The time since the look before; nil where this one was put off.
  private var lastGap: Nanoseconds?
  private let period: Nanoseconds
  private let tick: Nanoseconds
  private var generator: Generator
  private var lastLook: Nanoseconds
  private var shortestWait = Nanoseconds.never
  private var retries = 0
  /// How many more late looks are taken as they come.
  private var pardons = 0

  private static var mostRetries: Int { 10 }
  private static var mostDoublings: Int { 4 }
  /// Where no delay helps, a sampler that is always late must still sample.
  private static var pardonsAfterFailure: Int { 100 }
  private static var tolerance: Nanoseconds { .microseconds(100) }
  private static var longestLook: Nanoseconds { .milliseconds(1) }
  private static var averagedLooks: Int64 { 16 }

  init(period: Nanoseconds, tick: Nanoseconds, from start: Nanoseconds, generator: Generator) {
    self.period = period
    self.tick = tick
    self.generator = generator
    meanGap = period
    lastLook = start
    // As if it had been looking all along, so that the start of a program is as likely to be seen as the rest.
    next = start + Nanoseconds(.random(in: 0...period.count, using: &self.generator))
  }

  /// Until the next look, the sampler should use no CPU time.
  var isRetrying: Bool { retries > 0 }

  /// `wait` is how long the sampler waited for a CPU after it woke.
  mutating func judge(wait: Nanoseconds, at now: Nanoseconds) -> Verdict {
    // Some machines are slow to wake even an idle CPU.
    shortestWait = min(shortestWait, wait)
    let isLate = wait > Self.tolerance + shortestWait + shortestWait
    if isLate && pardons == 0 && retries < Self.mostRetries {
      skip(past: now + Nanoseconds(tick.count << min(retries, Self.mostDoublings) / 2))
      retries += 1
      return .tryAgain
    }
    pardons = isLate && pardons == 0 ? Self.pardonsAfterFailure : max(0, pardons - 1)
    let wasPutOff = exchange(&retries, with: 0) > 0
    // In a far longer gap, a quota or a signal has stopped the target as well.
    let gap = min(now - exchange(&lastLook, with: now), Nanoseconds(8 * (period + tick).count))
    meanGap += Nanoseconds((gap - meanGap).count / Self.averagedLooks)
    lastGap = wasPutOff || isLate ? nil : gap
    return isLate ? .late : .onTime
  }

  /// The time that this look stands for. In a crowd the gaps vary widely, and are longer before some places in a tick.
  func gap(isCrowded: Bool) -> Nanoseconds { isCrowded ? meanGap : lastGap ?? meanGap }

  /// Call it when a look is over. `isCrowded` says that threads of the target wait for a CPU.
  mutating func advance(at now: Nanoseconds, isCrowded: Bool) {
    // A look that was preempted has ended at a tick, so the next one must not count from its end.
    let wasPreempted = now - next > Self.longestLook
    if isCrowded {
      // A stop hands the CPU to another thread, whose next moments must be as likely to be seen as any. Only gaps with
      // no memory do that. Elsewhere they would just add noise.
      let gap = -log(Double.random(in: .ulpOfOne...1, using: &generator)) * Double(period.count)
      next = (wasPreempted ? next : now) + Nanoseconds(Int64(gap))
    } else {
      let half = period.count / 2
      next += Nanoseconds(.random(in: half...period.count + half, using: &generator))
      // At a rate that it cannot keep, the target still gets some time between two stops.
      if !wasPreempted { next = max(next, now + Nanoseconds(half)) }
    }
    skip(past: now)
  }

  private mutating func skip(past now: Nanoseconds) {
    guard next < now else { return }
    next += Nanoseconds(((now - next).count / tick.count + 1) * tick.count)
  }
}
