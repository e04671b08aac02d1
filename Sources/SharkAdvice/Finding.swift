import SharkAnalysis
import SharkModel

/// A rule's name, which scripts rely on, and what to try where it applies.
package struct Rule: Sendable {
  package let name: String
  package let suggestion: String

  init(_ name: String, _ suggestion: String) { (self.name, self.suggestion) = (name, suggestion) }
}

package struct Finding: Sendable {
  package let rule: Rule
  /// Nil where no stack says where it is.
  package var site: Site?
  /// The most that following the advice could save.
  package var weight: Int64
  package var evidence: String
}
