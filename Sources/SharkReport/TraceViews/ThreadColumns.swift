import SharkModel

extension Session {
  /// The columns that say which thread a row is about.
  func threadColumns(nameKey: String = "name", _ thread: @escaping (Int) -> ThreadID) -> [Column] {
    [
      Column("tid", "TID", .identifier) { Value(threads[thread($0)].tid) },
      Column(nameKey, nil, .text) { .text(threads[thread($0)].name) },
      Column(nil, "Thread", .text) { .text(shownName(of: thread($0))) },
      Column("pid", nil, .identifier) { Value(process(of: thread($0)).pid) },
      Column("process", nil, .text) { .text(process(of: thread($0)).name) },
      Column("run", runs.count > 1 ? "Run" : nil, .identifier) { Value(process(of: thread($0)).run.index + 1) },
    ]
  }

  /// Where the line between blocked and runnable is drawn.
  var wakeUpNote: String {
    if usesPtrace {
      return
        "With ptrace, states are seen at each interval: times are estimates, and shorter waits and runs are not counted."
    }
    if runs.contains(where: { $0.settings["wake-ups"] != "true" }) {
      return self[.waits]?.details.contains(.unsplit) == true
        ? "Wake-ups need root, so the wait for a CPU after one is the kernel's total for the thread, shared among its waits."
        : "Wake-ups need root, so a thread counts as blocked until it runs again."
    }
    return runs.allSatisfy { $0.settings["per-cpu"] ?? $0.settings[Run.allWakeUpsKey] != nil }
      || threads.contains { $0.tid == 0 }
      ? "A thread is blocked until its wake-up, and then runnable until it gets a CPU."
      : "A waker is unknown if it is outside the target, or exiting; "
        + (self[.waits]?.details.contains(.unsplit) == true
          ? "the wait for a CPU is then a share of the kernel's total for the thread."
          : "the thread then counts as blocked until it runs.") + " --per-cpu sees those too."
  }
}
