/// What several modules know of Go's runtime.
package enum Go {
  /// These call the scheduler on the thread's own stack, and the goroutine may then run on elsewhere, or end. Since
  /// Go 1.21 they clear the frame pointer; before, it leads to the frames of the goroutine that ran last.
  package static let schedulerEntries: Set = ["runtime.mcall", "runtime.morestack"]
  /// Every whole stack of a goroutine, or of a thread of Go's, starts in one of these.
  package static let roots = schedulerEntries.union(["runtime.goexit", "runtime.mstart"])
}
