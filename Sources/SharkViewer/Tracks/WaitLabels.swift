import SharkAnalysis
import SharkModel

/// Says what a wait was for: its file, or else the program's own function that made it.
struct WaitLabels {
  private let profile: Profile
  private let functions: OwnFunctions

  init(_ profile: Profile) throws(Failure) {
    self.profile = profile
    functions = try OwnFunctions(of: profile)
  }

  /// Nil where neither is known.
  func label(of span: Track.Span) -> String? {
    let file = span.file < 0 ? unnamedFileText : profile.session.texts[Int(span.file)]
    // The descriptor of an epoll set or a timer says no more than the call does.
    if file != unnamedFileText && !file.has("anon_inode:") { return file }
    return functions.ownName(in: span.stack)
  }
}
