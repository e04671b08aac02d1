import SharkCollector
import SharkModel

/// The recordings that need Shark's code inside their target, or probes on it.
package enum Agents {
  /// The sources beside the kernel's events. Call it before the command is forked, which takes Shark's environment.
  package static func sources(for target: Target, measure: Measure) throws(Failure) -> [SourceMaker] {
    switch measure {
    case .kernel: []
    case .allocations(let plan): [try HeapTrace.maker(for: target, plan: plan)]
    case .javaTime(let plan): [try JavaSource.maker(for: target, job: .time(period: plan.period))]
    case .javaAllocations(let bytes): [try JavaSource.maker(for: target, job: .allocations(sampleBytes: bytes))]
    case .javaCalls(let classes): [try JavaSource.maker(for: target, job: .calls(classes: classes))]
    }
  }

  /// Why such a recording cannot be made with this build; nil where it can.
  package static func obstacle(to measure: Measure) -> String? {
    do throws(Failure) {
      switch measure {
      case .kernel: break
      case .allocations: _ = try AgentLibrary("heap")
      case .javaTime, .javaAllocations, .javaCalls: _ = try AgentLibrary.java()
      }
      return nil
    } catch { return error.message }
  }
}
