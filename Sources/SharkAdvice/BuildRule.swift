import SharkAnalysis
import SharkModel

/// Finds a command whose process tree left CPUs idle.
enum BuildRule {
  private static let rule = Rule(
    "serial-run",
    "Run the steps side by side, as with make -j, and split or start sooner the long ones. '--view build' shows the critical path."
  )
  /// A compiler's driver with its two steps is no build.
  private static let fewestWorkers = 3
  /// Shorter processes are only glue.
  private static let leastWork = Nanoseconds.milliseconds(10)
  /// Processes that wait for clients, for each other or for a CPU would gain nothing from more jobs.
  private static let leastBusyShare = 0.6

  private static func isWorker(_ process: RecordedProcess) -> Bool {
    guard let start = process.start, let end = process.end, let cpuTime = process.cpuTime else { return false }
    return cpuTime >= leastWork && share(cpuTime.count, of: (end - start).count) >= leastBusyShare
  }

  /// Its weight is what all CPUs together would save of the serial time. `base` is in the profile's `unit`.
  static func finding(in profile: Profile, base: Int64, unit: WeightUnit) throws(Failure) -> Finding? {
    let session = profile.session
    let workers = session.processes.count(where: isWorker)
    guard workers >= fewestWorkers, session.runs.allSatisfy({ $0.exitStatus != nil }),
      profile.query.scope.parts.isEmpty,
      profile.steps.allSatisfy({ !$0.step.mayDropStacks }),
      let cpus = session.cpuCount, cpus > 1, let parallelism = try Parallelism(profile),
      case let part = share(parallelism.serialTime.count, of: parallelism.length.count), part > 0.5
    else { return nil }
    let saved = 1 - 1 / Double(cpus)
    let weight = saved * (unit == .nanoseconds ? Double(parallelism.serialTime.count) : part * Double(base))
    return Finding(
      rule: rule, weight: Int64(weight),
      evidence:
        "\(workers.grouped) processes did the work, and for \(part.percentage) of the \(parallelism.length), about one of the \(cpus) CPUs was in use."
    )
  }
}
