/// What takes the samples of a time profile or of thread states.
package enum Sampler: String, CaseIterable, Sendable {
  /// The kernel's perf events.
  case perf
  /// A thread of Shark's, which stops running threads for a moment. It works where perf events are denied.
  case ptrace

  package static let settingKey = "sampler"

  /// A run has it where the ptrace sampler could not look for much of its time.
  package static let blindStretchWarning =
    "The machine was busy, so the ptrace sampler had to wait for a CPU for long stretches. What the program did meanwhile is "
    + "unseen, or counts for the samples that came next, so shares may be far off. Leave one CPU free."

  /// A stop costs the target several times what a perf sample does.
  package var usualInterval: Nanoseconds { self == .perf ? .milliseconds(1) : .milliseconds(2) }
}

extension Run {
  /// Nil where it has no timer, or another tool recorded it. Files from before the ptrace sampler do not name theirs.
  package var sampler: Sampler? {
    guard !isImported else { return nil }
    return settings[Sampler.settingKey].flatMap(Sampler.init) ?? (settings["interval"] == nil ? nil : .perf)
  }
}

extension Session {
  package var usesPtrace: Bool { runs.contains { $0.sampler == .ptrace } }
}
