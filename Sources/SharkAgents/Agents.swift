import SharkCollector
import SharkModel
import SharkSystem

/// The recordings that need Shark's code inside their target, or probes on it.
package enum Agents {
  /// The sources beside the kernel's events. Call it before the command is forked, which takes Shark's environment.
  package static func sources(for target: Target, measure: Measure) throws(Failure) -> [SourceMaker] {
    try checkArchitecture(for: measure)
    return switch measure {
    case .kernel: []
    case .allocations(let plan): [try HeapTrace.maker(for: target, plan: plan)]
    case .javaTime(let plan): [try JavaSource.maker(for: target, job: .time(period: plan.period))]
    case .javaAllocations(let bytes): [try JavaSource.maker(for: target, job: .allocations(sampleBytes: bytes))]
    case .javaCalls(let classes): [try JavaSource.maker(for: target, job: .calls(classes: classes))]
    }
  }

  private static func checkArchitecture(for measure: Measure) throws(Failure) {
    let (subject, standIn) =
      switch measure {
      case .kernel: (String?.none, "")
      case .allocations: ("a malloc trace", "To see who touches new memory, record with --config page-faults.")
      case .javaTime, .javaAllocations, .javaCalls: ("a Java config", "Record a time profile with --jit.")
      }
    guard let subject, Machine.architecture != .amd64 else { return }
    throw Failure("\(subject) does not work on \(Machine.architecture).", standIn)
  }

  /// Why such a recording cannot be made with this build; nil where it can.
  package static func obstacle(to measure: Measure) -> String? {
    do throws(Failure) {
      try checkArchitecture(for: measure)
      switch measure {
      case .kernel: break
      case .allocations: _ = try AgentLibrary("heap")
      case .javaTime, .javaAllocations, .javaCalls: _ = try AgentLibrary.java()
      }
      return nil
    } catch { return error.message }
  }
}
