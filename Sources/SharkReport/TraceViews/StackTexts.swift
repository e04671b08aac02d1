import SharkAnalysis
import SharkModel

/// The stacks of a profile as text, for one page of events. It remembers them, since a few make up most rows.
final class StackTexts {
  private let profile: Profile
  private let labels: Labels
  private var lists: [StackID: Value] = [:]
  private var lines: [StackID: String] = [:]

  init(of profile: Profile, labels: Labels) {
    self.profile = profile
    self.labels = labels
  }

  /// Its names, from the root.
  func list(of stack: StackID) -> Value {
    Self.recall(stack, from: &lists) { Value(profile.names(of: stack, labels: labels)) }
  }

  func line(of stack: StackID) -> String {
    Self.recall(stack, from: &lines) { profile.line(of: stack, labels: labels) }
  }

  private static func recall<Text>(_ stack: StackID, from known: inout [StackID: Text], make: () -> Text) -> Text {
    if let text = known[stack] { return text }
    let text = make()
    known[stack] = text
    return text
  }
}
