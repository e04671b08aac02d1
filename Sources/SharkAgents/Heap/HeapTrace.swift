import Glibc
import SharkCollector
import SharkConvert
import SharkModel
import SharkSystem

/// Chooses how to trace a target's allocations.
enum HeapTrace {
  /// These define C++'s operators themselves.
  private static let allocatorsWithOperators = ["jemalloc", "tcmalloc", "mimalloc"]

  static func hasOwnOperators(_ library: String) -> Bool { allocatorsWithOperators.contains(where: library.contains) }

  static func maker(for target: Target, plan: HeapPlan) throws(Failure) -> SourceMaker {
    Heap.prepareForChurn()
    switch target {
    case .machine:
      throw Failure("a malloc trace is of a command or of --pid, not of a machine or a cgroup.", MemoryGrowth.advice)
    case .processes: return try ProbeSource.maker(program: nil, sampleBytes: plan.sampleBytes)
    case .command(let words):
      let file = Files.program(named: words[0]).flatMap(ProgramFile.init)
      guard let file, file.architecture != Machine.architecture || !file.usesGlibcLoader else {
        let libraries = file?.libraries ?? []
        if let sanitizer = libraries.first(where: {
          ["libasan.", "libtsan.", "liblsan.", "libclang_rt."].contains(where: $0.hasPrefix)
        }) {
          throw Failure(
            "cannot trace the allocations of \(words[0]): \(sanitizer) has to be its only allocator.",
            "Build it without the sanitizer.")
        }
        let warning =
          "\(words[0]) is a Go program, so only the allocations of its C code are seen. " + MemoryGrowth.advice
        return try AgentSource.maker(
          plan: plan, libraries: libraries, warning: file?.isGo == true ? warning : nil)
      }
      // The loader run as a command is static, and loads the agent all the same.
      if words[0].baseName.hasPrefix("ld-linux") {
        return try AgentSource.maker(plan: plan, libraries: [])
      }
      // musl has no libunwind for the agent.
      guard file.architecture == Machine.architecture, let allocator = file.allocator else {
        let cause =
          file.architecture != Machine.architecture
          ? "it is not an \(Machine.architecture) program"
          : file.isGo ? "Go has a heap of its own, and no malloc" : "it is static, and has no symbol for malloc"
        throw Failure("cannot trace the allocations of \(words[0]): \(cause).", MemoryGrowth.advice)
      }
      return try ProbeSource.maker(program: allocator, sampleBytes: plan.sampleBytes)
    }
  }
}
