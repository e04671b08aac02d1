/// Which events of a session to look at, and how their stacks are to be carved.
package struct Query: Equatable, Sendable {
  package var series: String?
  package var weight: String?
  package var scope = Scope()
  package var steps: [MiningStep] = []
  /// Whether Shark chose the steps, because the user gave none. It is never stored.
  package var areStepsImplied = false
  /// Replaces the usual meaning of "system".
  package var systemLibraries: [LibraryPattern]?
  package var showsInlined = true
  /// Shows joined stacks cut, as they were sampled.
  package var isExact = false
  /// Counts as leaks the blocks that libc and libstdc++ keep until exit.
  package var showsRuntimeBuffers = false

  package init() {}
}
