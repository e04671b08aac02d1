import SharkConvert
import SharkModel
import SharkSystem

/// Where some of a recording's events come from: the kernel's perf events, an agent in the target, or `shark.h`. A
/// source owns its series writers and knows no other source; the `Merger` has them take turns by time.
package protocol EventSource: AnyObject {
  /// There is something to receive when one of these is readable, or at the deadline.
  var descriptors: [FileDescriptor] { get }
  var nextDeadline: Nanoseconds { get }
  /// A source starts off. One that cannot be switched may go on, since the `Admission` drops its events meanwhile.
  func setOn(_ isOn: Bool) throws(Failure)

  /// Takes what has arrived, and returns its *horizon*: the time up to which it now has every event.
  func receive() -> Nanoseconds
  /// The time of its next event; `never` where it has none.
  var nextTime: Nanoseconds { get }
  /// Hands its writers all events up to `time`.
  func deliver(upTo time: Nanoseconds) throws(Failure)

  /// Ends the events, and returns when. After it, `receive` gives all the rest.
  func stop() throws(Failure) -> Nanoseconds
  /// Adds what it knows so far: settings, and losses for the ledger.
  func describe(in run: inout Run)
  /// Holds what it delivered against a count that it did not make itself; the last `describe` follows.
  /// Returns false where it knowingly left out some of the target's time, as during a pause.
  func closeBooks(in run: inout Run) throws(Failure) -> Bool
  /// Lets go of the target, which then runs as if Shark were not there.
  func close()
  /// Why the finished recording lacks what was asked for, if it does.
  var shortfall: Failure? { get }
}

extension EventSource {
  package var descriptors: [FileDescriptor] { [] }
  package func setOn(_ isOn: Bool) {}
  package var shortfall: Failure? { nil }
}

/// What a source is made with.
package struct RecordingContext {
  package let target: any RecordingTarget
  package let pipeline: Pipeline
  package let agenda: Agenda
  package let inspector: LiveInspector
  package let agentSamples = AgentSampleTally()
  /// Whether the sources will be switched on before the target is let run.
  package let startsAtOnce: Bool
}

/// Gets a source onto the target, which it does not let run yet. If it throws, the target is unharmed.
package typealias SourceMaker = (RecordingContext) throws(Failure) -> any EventSource

extension SampleFormat {
  /// That of the machine that records.
  package static let native = SampleFormat(Machine.architecture)
}

func startingThreads<Started>(_ start: () throws(SystemError) -> Started) throws(Failure) -> Started {
  try attempt("start the recorder's threads", start)
}
