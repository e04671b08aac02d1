import SharkCollector
import SharkModel

/// The recordings that need Shark's code inside their target.
package enum Agents {
  /// Nil where the kernel's events are enough. Call it before the command is forked, which takes Shark's environment.
  package static func source(for target: Target, options: RecordingOptions) throws(Failure) -> (any EventSource)? {
    if options.java != .none { return try JavaSource(target, options: options) }
    return options.tracing == .malloc ? try HeapTrace.source(for: target, options: options) : nil
  }

  /// Why such a recording cannot be made with this build; nil where it can.
  package static func obstacle(to options: RecordingOptions) -> String? {
    do throws(Failure) {
      if options.java != .none { _ = try AgentLibrary.java() }
      if options.tracing == .malloc { _ = try AgentLibrary("heap") }
      return nil
    } catch { return error.message }
  }
}
