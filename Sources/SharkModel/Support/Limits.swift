/// The bounds on what Shark reads. Each is far above real use; past it, input is refused at once.
package enum Limits {
  /// Entries in any one table of a session: stacks, frames, functions, or events that must be in memory together.
  package static let tableEntries = 500_000_000
  /// Bytes in one chunk of a session file, once decompressed.
  package static let chunkBytes = 256 << 20
  /// How many times its stored size a chunk may be, so that a small file cannot ask for much memory.
  package static let chunkRatio = 256
  /// The same for a compressed file, once it has given `freeBytes`.
  package static let streamRatio = 500
  package static let freeBytes = 64 << 20
  /// Frames that inlining may make of each recorded one, on average, in a session of over `freeInlinedFrames`.
  package static let inliningRatio = 64
  package static let freeInlinedFrames = 16 << 20
  /// Bytes in a name in a session. A C++ template's can be far longer than any other.
  package static let storedNameBytes = 1 << 20
  /// The parts of a regular expression, and the operators among them, with each repeat written out.
  package static let patternParts = 20_000
  package static let patternOperators = 600
  /// Pieces of code in a perf map or a jitdump, and the bytes of their names.
  package static let jitPieces = 4 << 20
  package static let jitNameBytes = 512 << 20
  /// Bytes of JIT code and its lines that one segment stores.
  package static let jitCodeBytes = 64 << 20
  /// Snapshots that a profiled program may ask for, where nothing deletes old ones.
  package static let programSnapshots = 100
  /// Bytes in a name or a path.
  package static let nameBytes = 64 << 10
  /// The sum of a weight column. It leaves room to add sums without overflow.
  package static let totalWeight: Int64 = 1 << 61
  /// Distinct names of signposts, threads and mappings in one trace; later ones share one name.
  package static let traceTexts = 1 << 16
  /// The same for paths, sockets and other names from a trace's arguments, and their bytes.
  package static let argumentTexts = 1 << 19
  package static let argumentTextBytes = 64 << 20
  /// The functions that `--probe` may match, and the instructions that it may put probes on.
  package static let probedFunctions = 256
  package static let probeSites = 4096
  /// Signpost intervals that have begun and not ended.
  package static let openSignposts = 1 << 16
  /// Events and counters of one recording, and equations of one report.
  package static let counters = 64
  /// Bytes in an equation or a condition.
  package static let formulaBytes = 1000
  /// Bytes in a source file, and in a function that is decoded.
  package static let sourceBytes = 32 << 20
  package static let functionBytes = 4 << 20
  /// Bytes of text or of a pprof profile that is imported, once decompressed, and of a copy on disk of anything else.
  package static let importBytes = 4 << 30
  package static let copyBytes = 64 << 30
  /// Bytes in a request to the viewer.
  package static let requestBytes = 4 << 20
  /// The callers that an instruction count keeps of each function.
  package static let countedCallers = 100
  /// Bytes in a config file, or in a file of SQL.
  package static let configBytes = 1 << 20
}
