/// What several modules know of Go's runtime.
package enum Go {
  /// These call the scheduler on the thread's own stack, and the goroutine may then run on elsewhere, or end. Since
  /// Go 1.21 they clear the frame pointer; before, it leads to the frames of the goroutine that ran last.
  package static let schedulerEntries: Set = ["runtime.mcall", "runtime.morestack"]
  /// Every whole stack of a goroutine, or of a thread of Go's, starts in one of these.
  package static let roots = schedulerEntries.union(["runtime.goexit", "runtime.mstart"])
  package static let programStart = "runtime.rt0_go"
  /// These move the stack pointer, or are entered by a signal, so the size of their frame does not lead to their caller.
  package static let stackSwitchers: Set = [
    "runtime.systemstack", "runtime.asmcgocall", "runtime.cgocallback", "runtime.nanotime1", "runtime.walltime",
    "runtime.asyncPreempt", "runtime.sigpanic", "runtime.vgetrandom1", "gogo",
  ]
}
