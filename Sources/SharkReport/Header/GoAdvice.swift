import SharkModel

/// What a trace of a Go program cannot show.
enum GoAdvice {
  /// A goroutine that waits on a channel, a lock, a timer or the network gives its thread away, so no thread waits for it.
  static func advice(onWaitsIn series: Series, of session: Session) -> String? {
    guard [.waits, .threadStates, .runnable, .running, .syscalls].contains(series.traceKind),
      session.names.functions.contains(where: { $0.module == "runtime" && Go.roots.contains($0.name) })
    else { return nil }
    return
      "In a Go program, these are the waits of threads, not of goroutines: one that waits on a channel, a lock, a timer or the network has no thread. "
      + "For those, take Go's own block, mutex or goroutine profile (runtime/pprof), and read it with 'shark import'."
  }
}
