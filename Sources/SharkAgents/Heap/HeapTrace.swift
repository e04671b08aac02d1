import Glibc
import SharkBinary
import SharkCollector
import SharkModel
import SharkSystem

/// Chooses how to trace a target's allocations.
enum HeapTrace {
  static let pageFaultsAdvice = "To see where it touches new memory, record with: --config page-faults"
  /// These define C++'s operators themselves.
  static let allocatorsWithOperators = ["jemalloc", "tcmalloc", "mimalloc"]

  static func source(for target: Target, options: RecordingOptions) throws(Failure) -> any EventSource {
    Heap.prepareForChurn()
    switch target {
    case .machine:
      throw Failure("a malloc trace is of a command or of --pid, not of a machine or a cgroup.", pageFaultsAdvice)
    case .processes: return try ProbeSource(options: options, program: nil)
    case .command(let words):
      // A script, or a command that cannot be run, has no ELF file.
      let elf = Files.program(named: words[0]).flatMap { ElfFile(path: $0) }
      guard let elf, !elf.isX8664 || elf.interpreter?.contains("ld-linux") != true else {
        let libraries = elf?.neededLibraries ?? []
        if let sanitizer = libraries.first(where: {
          ["libasan.", "libtsan.", "liblsan.", "libclang_rt."].contains(where: $0.hasPrefix)
        }) {
          throw Failure(
            "cannot trace the allocations of \(words[0]): \(sanitizer) has to be its only allocator.",
            "Build it without the sanitizer.")
        }
        let warning = "\(words[0]) is a Go program, so only the allocations of its C code are seen. " + pageFaultsAdvice
        return try AgentSource(options: options, libraries: libraries, warning: elf?.isGo == true ? warning : nil)
      }
      // The loader run as a command is static, and loads the agent all the same.
      if words[0].baseName.hasPrefix("ld-linux") { return try AgentSource(options: options, libraries: []) }
      // musl's loader is its C library too, and has no libunwind for the agent.
      guard elf.isX8664,
        let allocator = Allocator(elf) ?? elf.interpreter.flatMap({ ElfFile(path: $0) }).flatMap(Allocator.init)
      else {
        let cause =
          !elf.isX8664
          ? "it is not an x86-64 program"
          : elf.isGo ? "Go has a heap of its own, and no malloc" : "it is static, and has no symbol for malloc"
        throw Failure("cannot trace the allocations of \(words[0]): \(cause).", pageFaultsAdvice)
      }
      return try ProbeSource(options: options, program: allocator)
    }
  }
}
