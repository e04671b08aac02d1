import SharkAnalysis
import SharkModel

/// What to do about JIT code whose name cannot be told.
enum JITAdvice {
  static func advice(for quality: Quality, series: Series, in session: Session) -> String? {
    guard quality.samplesInUnnamedJITCode > 0 else { return nil }
    var count: Int64 = 0
    for (stack, samples) in zip(series.census.stacks, series.census.stackSamples) where stack.exists {
      guard let leaf = session.names[session.stacks[stack].label].last else { continue }
      if session.names.functions[leaf.function] == .reusedJITAddress { count = Census.add(count, samples) }
    }
    guard case let part = share(count, of: quality.samples), part >= 0.01 else { return nil }
    let hadDump = session.frames.contains { $0.kind == .generated }
    let remedy = hadDump ? "" : " A jitdump has times: record with --jit, or start node with --perf-prof."
    return
      "\(part.percentage) of the samples are in \(Function.reusedJITAddress.name): several functions had that address in turn, "
      + "and the runtime's list does not say when.\(remedy)"
  }
}

extension Quality {
  var samplesInUnnamedJITCode: Int64 {
    unnamedLibraries.filter { $0.library?.kind == .jit }.reduce(0) { $0 + $1.samples }
  }
}
