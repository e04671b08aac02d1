/// The bounds on what Shark reads. Each is far above real use; past it, input is refused at once.
package enum Limits {
  /// Entries in any one table of a session: stacks, frames, functions, or the events of a series.
  package static let tableEntries = 500_000_000
  /// Bytes in one chunk of a session file, once decompressed.
  package static let chunkBytes = 256 << 20
  /// Bytes in a name or a path.
  package static let nameBytes = 64 << 10
  /// The sum of a weight column. It leaves room to add sums without overflow.
  package static let totalWeight: Int64 = 1 << 61
  /// Distinct names of signposts, threads and mappings in one trace; later ones share one name.
  package static let traceTexts = 1 << 16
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
  /// Bytes in a config file.
  package static let configBytes = 1 << 20
}
