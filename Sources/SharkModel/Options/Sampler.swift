/// What takes the samples of a time profile or of thread states.
package enum Sampler: String, CaseIterable, Sendable {
  /// The kernel's perf events.
  case perf
  /// A thread of Shark's, which stops running threads for a moment. It works where perf events are denied.
  case ptrace

  package static let settingKey = "sampler"

  /// The setting of a run for much of which the ptrace sampler could not look.
  package static let blindedKey = "blinded"

  /// A stop costs the target several times what a perf sample does.
  package var usualInterval: Nanoseconds { self == .perf ? .milliseconds(1) : .milliseconds(2) }
}

extension Run {
  /// Nil where it has no timer, or another tool recorded it. Files from before the ptrace sampler do not name theirs.
  package var sampler: Sampler? {
    guard !isImported else { return nil }
    return settings[Sampler.settingKey].flatMap(Sampler.init) ?? (settings["interval"] == nil ? nil : .perf)
  }

  package var wasBlinded: Bool { settings[Sampler.blindedKey] != nil }
}

extension Session {
  package var usesPtrace: Bool { runs.contains { $0.sampler == .ptrace } }
}
