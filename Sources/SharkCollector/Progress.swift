import SharkModel
import SharkSystem

/// Why a recording ended.
package enum Ending {
  case targetEnded
  /// The duration or the limit was reached, or the user asked it to finish.
  case complete
  /// The launched command asked for the end, and has more to do.
  case finishedByCommand
  case interrupted(SignalQueue.Signal)
  case failed(Failure)
}

package struct Progress: Sendable {
  package enum State: String, Sendable {
    case waiting, paused, recording
  }

  package let elapsed: Nanoseconds
  package let samples: Int
  package let lost: Int64
  /// What `samples` counts.
  package let noun: String
  package let state: State
}
