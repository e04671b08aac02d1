import SharkAnalysis
import SharkModel

extension View {
  package static let summary = View(
    name: "summary", summary: "Of a trace: each thread's time, by what it was doing", subject: .series(.running),
    traits: [
      .refusesGrouping, .coversAllSeries, .choosesItsWeights, .endsWithAdvice, .givesWayToStacks, .givesWayToKinds,
    ]
  ) { profile, _, context throws(Failure) in
    let session = profile.session
    let (all, idle) = try profile.threadTimes(of: try profile.threadsInScope())
    let rows = all.sorted { ($1.running, $1.lifetime, $0.thread) < ($0.running, $0.lifetime, $1.thread) }
    // What is left of a run interval is user time only while all the events in it are counted.
    let isWhole = !profile.query.scope.picksEvents && profile.steps.allSatisfy { !$0.step.mayDropStacks }
    let isSystem = session[.syscalls] != nil
    func time(_ key: String, _ title: String?, isKnown: Bool = true, _ value: @escaping (ThreadTimes) -> Int64)
      -> Column
    {
      Column(key, isKnown ? title : nil, .quantity(.nanoseconds)) { isKnown ? .integer(value(rows[$0])) : .null }
    }
    let hasUnknown = rows.contains { $0.unknown > $0.lifetime / 200 }
    let columns =
      [
        time("lifetime", "Lifetime", \.lifetime), time("running", isSystem && isWhole ? nil : "Running", \.running),
        time("user", "User", isKnown: isSystem && isWhole, \.user),
        time("syscalls", "Syscalls", isKnown: isSystem, \.syscalls),
        time("faults", "Faults", isKnown: isSystem, \.faults),
        time("interrupts", "Interrupts", isKnown: isSystem, \.interrupts),
        time("runnable", "Runnable", \.runnable), time("blocked", "Blocked", \.blocked),
        time("unsplit", nil, \.unsplit), time("unknown", hasUnknown ? "Unknown" : nil, isKnown: isWhole, \.unknown),
      ] + session.threadColumns { rows[$0].thread }
    var result = ViewResult { () throws(Failure) in
      var table = try Table(rowCount: rows.count, columns: columns).arranged(
        for: context, noun: "thread", measure: { .integer(rows[$0].lifetime) })
      if !idle.isEmpty {
        table.footnotes.append(
          "Idle: " + idle.sorted(by: <).map { "CPU \($0) \(Nanoseconds($1))" }.joined(separator: ", ") + ".")
      }
      if !isWhole {
        table.footnotes.append("Only the events that the flags keep are counted, so the parts do not add up.")
      }
      // At a few microseconds for each, this many events are a tenth of the time. A program's start has thousands.
      let isScoped = !profile.query.scope.parts.isEmpty
      if isSystem && isScoped && rows.reduce(0, { $0 + $1.user }) > rows.reduce(0, { $0 + $1.lifetime }) / 2 {
        table.footnotes.append(
          "Most of this is user code, which a system trace does not sample. For its functions, record with --config all-thread-states."
        )
      }
      if isSystem && !isScoped && session.sampleCount > 10_000
        && session.sampleCount * 30_000 > rows.reduce(0, { $0 + $1.running })
      {
        table.footnotes.append(
          "Events are so dense here that tracing them takes much of the running time; most of that shows as User.")
      }
      if rows.contains(where: { $0.unsplit > $0.lifetime / 200 }) {
        let unsplit = Nanoseconds(rows.reduce(0) { $0 + $1.unsplit })
        table.footnotes.append(
          "Of \(unsplit) of the blocked time, it is unknown how much was waiting for a CPU: the kernel's count could not be read in time."
        )
      }
      if isWhole && hasUnknown {
        let orSteps = profile.steps.isEmpty ? "" : ", or in events that the steps left no frame of"
        table.footnotes.append("Unknown time fell in a pause or a gap of the recording\(orSteps).")
      }
      table.footnotes.append(
        session.wakeUpNote + " Next: --view " + (isSystem ? "syscalls, faults, " : "") + "waits, scheduler or timeline."
      )
      return table
    }
    result.details = [
      ("cpus", .list(idle.sorted(by: <).map { .object([("cpu", Value($0)), ("idle", .integer($1))]) }))
    ]
    return result
  }
}
