extension Series {
  /// What a series' events are. Whatever makes a series declares this, and the session file stores it.
  package enum Kind: Hashable, Sendable {
    /// Samples of the timer that runs on CPU time.
    case timeSamples
    /// Samples that were taken each time an event had occurred for a period.
    case overflows
    /// A row for each interval, with a column for each counter.
    case counters
    /// Blocks of a native heap, and sampled objects of a Java heap.
    case allocations, objects
    /// The ends of blocks and objects.
    case releases
    /// The memory that a program maps by itself, and the ends of that.
    case mappings, unmappings
    /// Entries into Java methods.
    case calls
    case trace(TraceSeries)
    /// What a static analysis found, and the functions that it read.
    case findings, functions
    /// The exact count of the instructions that ran under each stack.
    case instructions
    /// Weighted stacks of which no more is known, such as folded ones.
    case plain

    /// What one event is called.
    package var noun: String {
      switch self {
      case .timeSamples, .overflows, .plain: "sample"
      case .counters: "interval"
      case .allocations: "allocation"
      case .objects: "object"
      case .mappings: "mapping"
      case .releases, .unmappings: "release"
      case .calls: "call"
      case .trace(let series): series.noun
      case .instructions: "instruction"
      case .findings: "finding"
      case .functions: "function"
      }
    }
  }

  package var isCounters: Bool { kind == .counters }
  package var isOverflows: Bool { kind == .overflows }
  package var isCalls: Bool { kind == .calls }
  package var isObjects: Bool { kind == .objects }
  /// Whether its rows are blocks of memory: of a heap, native or Java, or mappings.
  package var isAllocations: Bool { kind == .allocations || kind == .objects || kind == .mappings }
  package var isReleases: Bool { kind == .releases || kind == .unmappings }
  package var isStatic: Bool { kind == .findings || kind == .functions }
  /// Whether a timer or an event sampled it, so that it can be a column beside a function.
  package var isSampled: Bool { kind == .timeSamples || kind == .overflows }

  package var traceKind: TraceSeries? {
    guard case .trace(let series) = kind else { return nil }
    return series
  }

  /// Without a count, the events are only the entries of an imported file.
  package var noun: String { kind == .plain && !columns.contains(.count) ? "record" : kind.noun }

  package var whyItHasNoTimes: String {
    if kind == .instructions { return "An instruction count does not say when its instructions ran" }
    return isStatic ? "A static analysis runs nothing" : "The imported file does not say when its samples were taken"
  }
}
