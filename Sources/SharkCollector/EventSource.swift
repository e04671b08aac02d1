import SharkConvert
import SharkModel
import SharkSystem

/// Where a recording's events come from: the kernel's perf events, or an agent in the target.
package protocol EventSource: AnyObject {
  /// The series that it fills, other than a trace's.
  var series: [Series] { get }
  /// The CPU time between the timer's samples, where there is one.
  var period: Nanoseconds { get }
  var inspector: LiveInspector { get }
  /// There is something to receive when one of these is readable, or at the deadline.
  var descriptors: [FileDescriptor] { get }
  var nextDeadline: Nanoseconds { get }

  /// Comes first, once the recorder has forked its command and may start threads.
  func open() throws(Failure)
  /// Gets onto the target, and lets it run. If it throws, the target has not been touched.
  func start(_ target: any RecordingTarget, converter: Converter, agenda: Agenda, isOn: Bool) throws(Failure)
  func setOn(_ isOn: Bool) throws(Failure)
  /// Takes what has arrived. Returns the time up to which it now has everything, or nil where nothing is new.
  func receive() -> Nanoseconds?
  /// Hands the converter all events up to `time`.
  func catchUp(to time: Nanoseconds) throws(Failure)
  /// Ends the events, and returns when. After it, `receive` gives all the rest.
  func stop() throws(Failure) -> Nanoseconds
  /// Adds what it knows so far: settings, losses and warnings.
  func describe(in run: inout Run, origin: Nanoseconds)
  /// Adds what it knows only at the end, and returns whether the recording covers all of the target's time.
  func conclude(_ run: inout Run) throws(Failure) -> Bool
  /// Lets go of the target, which then runs as if Shark were not there.
  func close()
  /// Why the finished recording lacks what was asked for, if it does.
  var shortfall: Failure? { get }
}

extension EventSource {
  package func open() {}
  package var shortfall: Failure? { nil }
}

extension RecordingOptions {
  /// The kernel's events that these options ask for.
  package func kernelSource() throws(Failure) -> any EventSource { try PerfSource(options: self) }
}
