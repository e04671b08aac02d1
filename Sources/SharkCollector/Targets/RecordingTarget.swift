import SharkConvert
import SharkModel

/// What is being recorded, and how to tell that it has ended.
package protocol RecordingTarget: AnyObject {
  /// What was recorded, in words.
  var subject: String { get }
  /// The processes that were asked for; none for a whole machine or cgroup.
  var pids: [Int32] { get }
  /// Lets a launched command run, once its events are ready.
  func release(inspector: LiveInspector) throws(Failure)
  func hasEnded(tasks: TaskTracker) -> Bool
  /// Adds what only the target knows, once sampling is over. `wasSampledThroughout` is false after a delay.
  func describe(in run: inout Run, wasSampledThroughout: Bool)
}

protocol PerfTarget: RecordingTarget {
  /// Opens the events, tells the tracker what is there already, and lets the target run.
  func start(events: EventSet, inspector: LiveInspector, tasks: TaskTracker, samplesAtOnce: Bool) throws(Failure)
}
